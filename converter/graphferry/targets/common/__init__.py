"""What both targets need."""
