"""Compute only the rows that are read."""
