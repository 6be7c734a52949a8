"""A Docker image."""
