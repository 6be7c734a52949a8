"""Where archives come from, and fetching them."""
