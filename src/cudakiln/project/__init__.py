"""From a project's own files to what a spec needs."""
