"""Users' text in, models out. Pure."""
