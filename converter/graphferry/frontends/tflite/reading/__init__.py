"""From a .tflite file to tensors and operators."""
