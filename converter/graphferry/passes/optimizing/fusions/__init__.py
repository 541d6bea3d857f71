"""Passes that replace a pattern by something quicker."""
