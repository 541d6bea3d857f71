"""The ONNX target's table of lowerings."""

from graphferry.targets.common.registry import Registry

REGISTRY = Registry("ONNX")
lowers = REGISTRY.lowers
