"""ELF files, their GPU code, and how the loader finds them."""
