"""Mixture models and EM, in numpy."""
