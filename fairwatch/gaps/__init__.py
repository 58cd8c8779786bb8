"""From sums to rates, gaps and intervals."""
