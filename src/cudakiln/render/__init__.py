"""From decisions to recipe text. Pure."""
