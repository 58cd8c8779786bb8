"""Rows reduced to sums that add, per time bucket."""
