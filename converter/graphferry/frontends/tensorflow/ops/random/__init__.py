"""Random ops, under --allow-random."""
