"""What model servers and their loggers send, as plain values. Nothing here does I/O or keeps state."""
