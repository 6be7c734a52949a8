"""Dockerfiles, definition files, and the shell in them."""
