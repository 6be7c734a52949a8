"""Examining a host or an image that exists."""
