"""Registries fill themselves: adding an op family means adding a file."""

from __future__ import annotations

import importlib
import pkgutil
from functools import cache


@cache
def import_submodules(package: str) -> None:
    """It may also be a plain module."""
    for module in pkgutil.walk_packages(getattr(importlib.import_module(package), "__path__", []), f"{package}."):
        importlib.import_module(module.name)
