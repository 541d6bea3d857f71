"""Files and Python objects become a flat graph."""
