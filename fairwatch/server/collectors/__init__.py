"""Prometheus series. Each module has `collect(daemon)`, which reads only what the worker has published."""
