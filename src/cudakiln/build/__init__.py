"""The pipeline: cache, assemble, test, publish."""
