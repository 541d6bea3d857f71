"""TensorFlow Lite as a front end."""
