"""Ops that read a request's binary strings, which the host does before the file runs."""
