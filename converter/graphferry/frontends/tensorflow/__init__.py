"""TensorFlow: files are read, then prepared, then translated by the functions in `ops`."""
