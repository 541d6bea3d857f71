"""Walk a prepared graph, and say what stands in the way."""
