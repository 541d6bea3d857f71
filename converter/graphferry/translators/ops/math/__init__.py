"""Arithmetic, functions and reductions."""
