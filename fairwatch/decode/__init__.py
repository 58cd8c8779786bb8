"""From bytes and data frames to clean batches."""
