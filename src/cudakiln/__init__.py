"""Build CUDA images that fit a cluster, without root, and test them from inside."""

__version__ = "0.1.0"
