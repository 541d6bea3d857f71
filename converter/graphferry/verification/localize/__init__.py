"""Narrow a difference down to one node."""
