"""What any layer may use: errors, warnings, progress, files and child processes."""
