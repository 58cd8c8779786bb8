"""Tells people about alerts: what to say, to whom, and that it is said once."""
