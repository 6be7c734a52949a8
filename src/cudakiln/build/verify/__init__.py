"""What an image must pass before it is published."""
