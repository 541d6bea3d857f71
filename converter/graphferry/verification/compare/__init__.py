"""Decide whether a result is the source's."""
