"""From one plan to its lock."""
