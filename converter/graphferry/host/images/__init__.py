"""Encoded images, decoded to the pixels that TensorFlow gives."""
