"""Reading a project's code and its README, which are never run."""
