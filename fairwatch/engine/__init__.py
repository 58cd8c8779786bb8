"""One model's monitor: batches and event time in, reports out, no I/O."""
