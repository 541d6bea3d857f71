"""Checks of arguments and row splits that several families share."""
