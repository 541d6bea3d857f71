"""The ONNX target's tables. The modules of `lowerings` and `workarounds` fill them."""

from graphferry.targets.common.registry import Registry

REGISTRY = Registry("ONNX")
lowers, works_around, works_around_any = REGISTRY.lowers, REGISTRY.works_around, REGISTRY.works_around_any
