"""The checks. Each runs in a process of its own, returns what it saw, and raises Failure or Skip otherwise."""
