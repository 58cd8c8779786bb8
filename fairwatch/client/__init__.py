"""Sends predictions and labels from inside a model server. It imports nothing but orjson and the standard library."""

from fairwatch.client.client import Client

__all__ = ["Client"]
