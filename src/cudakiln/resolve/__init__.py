"""From a plan to a lock, and from a lock to files."""
