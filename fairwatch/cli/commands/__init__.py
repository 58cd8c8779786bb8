"""Commands. Each module has `register(app)`, and imports what is heavy inside its functions, so `--help` is quick."""
