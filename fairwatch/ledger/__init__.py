"""Slim records by id, for de-duplication and late joins."""
