"""HTTP routes. Each module has `ROUTES`."""
