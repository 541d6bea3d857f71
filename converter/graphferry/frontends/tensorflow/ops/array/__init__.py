"""Ops that make tensors or rearrange them."""
