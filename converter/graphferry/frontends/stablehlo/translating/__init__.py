"""From that block to IR."""
