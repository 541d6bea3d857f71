"""TensorFlow itself, running the source."""
