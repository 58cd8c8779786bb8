"""Drives the engine over finished logs, in event time."""
