"""The OpenVINO target's table of lowerings."""

from graphferry.targets.common.registry import Registry

REGISTRY = Registry("OpenVINO")
lowers = REGISTRY.lowers
