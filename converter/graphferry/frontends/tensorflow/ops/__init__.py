"""A folder for each family of TensorFlow ops, and a file for each group in it."""
