"""Embedding lookups: many features joined into one, and tables in fewer bits."""
