"""What a verification needs to know of a source, for each kind of source."""
