"""Libraries that only some host steps need."""

from __future__ import annotations

import importlib
from typing import Any

from graphferry.support.errors import InputError


def from_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        cause = f"this model's inputs are decoded with {module.partition('.')[0]}, which is not installed."
        raise InputError(cause, advice=f"install graphferry with its '{extra}' extra") from error
