"""Many processes, one monitor: rows are summed where they are, and a hub adds the sums."""
