"""Recorded cases, and their replay."""
