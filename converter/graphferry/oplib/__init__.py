"""What ops compute, for the translators of any dialect."""
