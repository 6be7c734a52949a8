"""From a spec to decisions. Pure."""
