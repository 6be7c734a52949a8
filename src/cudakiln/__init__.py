"""Build CUDA images that fit a cluster, without root, and test them from inside."""

__version__ = "0.2.0"
