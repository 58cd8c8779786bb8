"""The search for a fairer model, and what it publishes. This file imports nothing, for the daemon's sake."""
