"""Choose the ports, and rewrite what has no translation as it stands."""
