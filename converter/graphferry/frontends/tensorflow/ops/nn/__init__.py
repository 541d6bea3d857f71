"""Convolution, pooling, normalisation and softmax."""
