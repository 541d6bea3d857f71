"""StableHLO's ops, the custom calls (as `@target`) and the composites that are taken by name.

A translator takes the op's operands by position and its attributes by keyword. Three keywords are no attributes: `op`
is the `Op`, `walk` the `Walk`, and `dtype` the type of the first result. An op with an attribute that its translator
neither takes nor `ignores` is refused; those with a dot in their name are annotations.

An element-wise translator gets its operands before they are broadcast, and may also be part of a reduction's region.
"""

from __future__ import annotations

from graphferry.frontends.registry import Registry, Translator

_PACKAGES = [f"{__package__}.ops"]
OPS, ELEMENTWISE = Registry(_PACKAGES), Registry(_PACKAGES)
translates, translates_elementwise = OPS.translates, ELEMENTWISE.translates


def find(kind: str) -> Translator | None:
    return ELEMENTWISE.all().get(kind) or OPS.find(kind)
