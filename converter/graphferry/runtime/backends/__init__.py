"""onnxruntime and OpenVINO."""
