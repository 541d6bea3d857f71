"""Ops that only XLA runs."""
