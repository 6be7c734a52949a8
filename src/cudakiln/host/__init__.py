"""The one gateway to processes, settings and files."""
