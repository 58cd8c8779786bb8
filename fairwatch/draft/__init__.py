"""Drafts a config from a sample log."""
