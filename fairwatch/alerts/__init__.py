"""Baselines, warnings and pages."""
