"""The translators of the builtin ops."""
