"""The config file: its schema and its loader."""
