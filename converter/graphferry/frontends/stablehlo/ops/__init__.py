"""The translators of StableHLO's ops, of custom calls and of composites."""
