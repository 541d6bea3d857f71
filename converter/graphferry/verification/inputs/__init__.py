"""The inputs that a model is verified on: made ones, or the user's."""
