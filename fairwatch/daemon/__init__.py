"""The long-running process around the engine."""
