"""Background work. Each module has `start(daemon)`."""
