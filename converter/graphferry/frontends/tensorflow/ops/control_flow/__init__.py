"""Branches, loops and tensor lists."""
