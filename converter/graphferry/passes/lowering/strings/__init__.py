"""Computed strings become int32 tensors, for both targets."""
