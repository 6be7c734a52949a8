"""test_cuda. Goes into the image, so it uses the standard library alone."""
