"""Why a gap changed: a sample of rows, the split of the change into causes, and the snapshot that tells it."""
