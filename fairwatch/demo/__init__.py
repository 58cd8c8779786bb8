"""The real daemon on a replay of the Adult census data."""
