"""Regular expressions that are known at conversion."""

from __future__ import annotations

import re

from graphferry.frontends.tensorflow.ops.strings.text import known_bytes, raw
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.oplib.strings import patterns, regex
from graphferry.oplib.strings.spans import Spans
from graphferry.support.errors import ConversionError


def known_text(value: Value, what: str) -> str:
    return known_bytes(value, what).decode(errors="surrogateescape")


def _pieces(rewrite: str, groups: int) -> list[bytes | int]:
    pieces: list[bytes | int] = []
    for literal, escaped in re.findall(r"((?:[^\\]|\\\\)+)|\\(.?)", rewrite, re.DOTALL):
        if not literal and escaped not in list("0123456789"[: groups + 1]):
            cause = f"the rewrite '{rewrite[:200]}' has \\{escaped}, which is no group of the pattern."
            raise ConversionError(cause, advice="write a backslash as \\\\")
        pieces.append(raw(literal.replace("\\\\", "\\")) or int(escaped))
    return pieces


@translates("StaticRegexFullMatch")
def static_full_match(strings: Value, *, pattern: str) -> Value:
    return p.reshape_like(regex.full_match(Spans.of(strings), patterns.parse(pattern)[0]), strings)


@translates("RegexFullMatch")
def full_match(strings: Value, pattern: Value) -> Value:
    return static_full_match(strings, pattern=known_text(pattern, "the pattern"))


@translates("StaticRegexReplace")
def static_replace(strings: Value, *, pattern: str, rewrite: str, replace_global: bool) -> Value:
    parsed, groups = patterns.parse(pattern)
    replaced = regex.replace(Spans.of(strings), parsed, _pieces(rewrite, groups), everywhere=replace_global)
    return replaced.strings(like=strings)


@translates("RegexReplace")
def replace(strings: Value, pattern: Value, rewrite: Value, *, replace_global: bool) -> Value:
    known = known_text(pattern, "the pattern"), known_text(rewrite, "the rewrite")
    return static_replace(strings, pattern=known[0], rewrite=known[1], replace_global=replace_global)
