"""StableHLO, which JAX writes into one XlaCallModule node of a TensorFlow graph."""
