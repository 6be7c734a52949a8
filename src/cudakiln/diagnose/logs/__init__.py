"""From a log to the cause of its failure."""
