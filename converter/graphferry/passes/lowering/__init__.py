"""Passes that a right result, or an option that was asked for, depends on."""
