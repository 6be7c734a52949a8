"""A SIF, from cached pieces or by the engine alone."""
