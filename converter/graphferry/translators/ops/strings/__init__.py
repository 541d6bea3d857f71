"""Hashes, crosses and text."""
