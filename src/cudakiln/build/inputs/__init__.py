"""What goes into a build besides its recipes."""
