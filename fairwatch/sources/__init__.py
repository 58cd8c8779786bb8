"""Where the daemon pulls rows from."""
