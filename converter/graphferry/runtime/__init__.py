"""Run a converted file with the names and types of its source."""
