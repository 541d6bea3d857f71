"""From operators to IR."""
