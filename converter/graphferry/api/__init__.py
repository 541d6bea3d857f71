"""What the command line, the Python calls and the test harness share."""
