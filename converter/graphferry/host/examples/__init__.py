"""Serialized tf.Examples."""
