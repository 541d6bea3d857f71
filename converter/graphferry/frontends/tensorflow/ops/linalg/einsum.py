"""Einsum."""

from __future__ import annotations

from graphferry.frontends.tensorflow.registry import translates
from graphferry.oplib.einsum import einsum

translates("Einsum")(einsum)
