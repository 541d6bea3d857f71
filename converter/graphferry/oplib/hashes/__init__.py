"""TensorFlow's string hashes, in wrapping uint64 arithmetic on all strings at once."""
