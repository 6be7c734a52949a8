"""Finished builds: their history, their records, and pushing them."""
