"""Passes that only save time or space. --skip-pass leaves them out."""
