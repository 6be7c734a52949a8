"""What nvidia-smi and the schedulers say of a cluster."""
