"""Whether an image's files load together, judged without running them."""
