"""The ops of quantization-aware models."""
