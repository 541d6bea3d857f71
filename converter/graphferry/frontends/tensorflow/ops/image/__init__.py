"""Resizing, cropping and non-maximum suppression."""
