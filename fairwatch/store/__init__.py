"""The daemon's durable state."""
