"""The gather family, scatters, segments and sorting."""
