"""LiteRT as the oracle."""
