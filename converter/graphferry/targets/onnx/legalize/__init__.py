"""Types and operations that ONNX lacks, in terms of those that it has."""
