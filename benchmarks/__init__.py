"""Long studies and timings. Each module runs as `python -m benchmarks.<name>`."""
