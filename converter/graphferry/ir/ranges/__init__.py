"""Prove that indices lie inside their tables."""
