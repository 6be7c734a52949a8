"""Options, exit codes and printing; one file a command."""
