"""A reverse proxy, in a process of its own, that copies calls to the daemon."""
