"""Read a regular expression in RE2's syntax, as far as it can be matched exactly."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NoReturn, TypeAlias

from graphferry.oplib.strings.unicode_data import unicode_data
from graphferry.oplib.strings.utf8 import NO_CHARACTER
from graphferry.support.errors import ConversionError

MOST_STEPS = 500  # characters and classes in a pattern, once its counted groups are written out
_MOST_COUNT, _MOST_DEPTH = 1000, 50

Edges: TypeAlias = tuple[int, ...]  # in turn, the first code point inside a set and the first outside


@dataclass(frozen=True)
class Anchor:
    kind: str  # A, z and b as after a backslash; ^ and $ for the ends of a line


@dataclass(frozen=True)
class Characters:
    edges: Edges


@dataclass(frozen=True)
class Choice:
    """Sequences to try in turn. `group` is the number under which it captures, if it does."""

    options: tuple[tuple[Pattern, ...], ...]
    group: int | None = None


@dataclass(frozen=True)
class Repeat:
    part: Pattern
    least: int
    most: int | None
    greedy: bool


Pattern: TypeAlias = Anchor | Characters | Choice | Repeat


def _ranges(edges: Edges) -> Iterator[tuple[int, int]]:
    return zip(edges[::2], edges[1::2], strict=True)


def _union(ranges: Iterable[tuple[int, int]]) -> Edges:
    edges: list[int] = []
    for start, stop in sorted(ranges):
        if edges and start <= edges[-1]:
            edges[-1] = max(edges[-1], stop)
        else:
            edges += [start, stop]
    return tuple(edges)


def _complement(edges: Edges) -> Edges:
    return tuple(sorted({*edges} ^ {0, NO_CHARACTER}))


def overlap(first: Edges, second: Edges) -> bool:
    return _union([*_ranges(_complement(first)), *_ranges(_complement(second))]) != (0, NO_CHARACTER)


def _ascii(pairs: str) -> Edges:
    return _union((ord(first), ord(last) + 1) for first, last in zip(pairs[::2], pairs[1::2], strict=True))


_NAMED = {
    name: _ascii(pairs)
    for name, pairs in {
        "alnum": "09AZaz", "alpha": "AZaz", "ascii": "\0\x7f", "blank": "\t\t  ", "cntrl": "\0\x1f\x7f\x7f",
        "digit": "09", "graph": "!~", "lower": "az", "print": " ~", "punct": "!/:@[`{~", "space": "\t\r  ",
        "upper": "AZ", "word": "09AZaz__", "xdigit": "09AFaf",
    }.items()
}  # fmt: skip
WORD = _NAMED["word"]
_PERL = {"d": _NAMED["digit"], "s": _ascii("\t\n\f\r  "), "w": WORD}
_CONTROLS = dict(zip("aftnrv", b"\a\f\t\n\r\v", strict=True))
_THIRD_CASES = {"k": 0x212A, "s": 0x17F}  # the Kelvin sign and the long s


def parts(pattern: Pattern) -> Iterator[Pattern]:
    yield pattern
    if isinstance(pattern, Repeat):
        yield from parts(pattern.part)
    elif isinstance(pattern, Choice):
        yield from (each for option in pattern.options for part in option for each in parts(part))


def may_be_empty(pattern: Pattern) -> bool:
    if isinstance(pattern, Repeat):
        return not pattern.least or may_be_empty(pattern.part)
    if isinstance(pattern, Choice):
        return any(all(map(may_be_empty, option)) for option in pattern.options)
    return isinstance(pattern, Anchor)


def _steps(pattern: Pattern) -> int:
    if isinstance(pattern, Repeat) and not isinstance(pattern.part, Characters):
        return (pattern.most or pattern.least + 1) * _steps(pattern.part)
    return sum(max(sum(map(_steps, each)), 1) for each in pattern.options) if isinstance(pattern, Choice) else 1


def _with_classes_merged(options: Iterable[Sequence[Pattern]]) -> tuple[tuple[Pattern, ...], ...]:
    """Neighbouring options of one character each are one class, which takes one pass over the text."""
    merged: list[tuple[Pattern, ...]] = []
    for option in options:
        match merged[-1:], option:
            case [[Characters(earlier)]], [Characters(edges)]:
                merged[-1] = (Characters(_union([*_ranges(earlier), *_ranges(edges)])),)
            case _:
                merged.append(tuple(option))
    return tuple(merged)


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.at, self.groups, self.flags = text, 0, 0, set[str]()

    def refuse(self, reason: str) -> NoReturn:
        advice = "write it with literals, classes, groups, | and repetition, or do this step outside the model"
        raise ConversionError(f"the pattern '{self.text[:200]}' is not supported: {reason}.", advice=advice)

    def take(self, expression: str) -> re.Match[str] | None:
        if match := re.compile(expression, re.DOTALL).match(self.text, self.at):
            self.at = match.end()
        return match

    def choice(self, depth: int, group: int | None = None) -> Choice:
        if depth > _MOST_DEPTH:
            self.refuse(f"its groups are nested more than {_MOST_DEPTH} deep")
        options: list[list[Pattern]] = [[]]
        while self.at < len(self.text) and self.text[self.at] != ")":
            if self.take(r"\|"):
                options.append([])
            elif flags := self.take(r"\(\?(?=.[^:]*?\))([ims]*)(?:-([ims]+))?\)"):
                self.flags = (self.flags | set(flags[1])) - set(flags[2] or "")
            else:
                options[-1].append(self.repeated(self.atom(depth)))
        return Choice(_with_classes_merged(options), group)

    def count(self) -> tuple[int, int | None] | None:
        if sign := self.take(r"[*+?]"):
            return int(sign[0] == "+"), 1 if sign[0] == "?" else None
        if not (braces := self.take(r"\{(0|[1-9][0-9]{0,7})(,(0|[1-9][0-9]{0,7})?)?\}")):
            return None
        least, most = int(braces[1]), int(braces[3] or braces[1]) if braces[3] or not braces[2] else None
        if not least <= (least if most is None else most) <= _MOST_COUNT:
            self.refuse(f"{braces[0]} is no valid count")
        return least, most

    def repeated(self, part: Pattern) -> Pattern:
        if (count := self.count()) is None:
            return part
        if count[1] is None and may_be_empty(part):
            self.refuse("it repeats something that may be empty")
        return Repeat(part, *count, greedy=not self.take(r"\?"))

    def atom(self, depth: int) -> Pattern:
        if self.count():
            self.refuse("a repetition has nothing to repeat")
        if opening := self.take(r"\((?:\?P?<\w+>|\?([ims]*)(?:-([ims]+))?:|(?!\?))"):
            outer, captures = self.flags, opening[1] is None
            self.groups += captures
            self.flags = (outer | set(opening[1] or "")) - set(opening[2] or "")
            inner, self.flags = self.choice(depth + 1, self.groups if captures else None), outer
            return inner if self.take(r"\)") else self.refuse("a group is not closed")
        if unknown := self.take(r"\(\?.?"):
            self.refuse(f"it uses {unknown[0]}")
        if anchor := self.take(r"[$^]|\\([Azb])"):
            return Anchor(anchor[1] or (anchor[0] if "m" in self.flags else "A" if anchor[0] == "^" else "z"))
        if self.take(r"\."):
            return Characters(_complement(() if "s" in self.flags else _ascii("\n\n")))
        if self.take(r"\["):
            return Characters(self.brackets())
        if (edges := self.named_set()) is None:
            edges = self.in_any_case(((code := self.character()), code + 1))
        return Characters(edges)

    def brackets(self) -> Edges:
        negated, first = self.take(r"\^"), True
        ranges: list[tuple[int, int]] = []
        while first or not self.take(r"\]"):
            if named := self.take(r"\[:(\^?)(.*?):\]"):
                edges = self.signed(_NAMED.get(named[2]) or self.refuse(f"it uses {named[0]}"), bool(named[1]))
            elif (found := self.named_set()) is not None:
                edges = found
            else:
                low = self.character()
                high = self.character() if self.take(r"-(?!\])") else low
                edges = self.in_any_case((low, high + 1)) if low <= high else self.refuse("a range runs backwards")
            ranges, first = [*ranges, *_ranges(edges)], False
        return _complement(_union(ranges)) if negated else _union(ranges)

    def named_set(self) -> Edges | None:
        if perl := self.take(r"\\([dswDSW])"):
            return self.signed(_PERL[perl[1].lower()], perl[1].isupper())
        if category := self.take(r"\\([pP])(?:\{(\^?)(\w+)\}|(\w))"):
            name = category[3] or category[4]
            known = [edges for key, edges in unicode_data()["categories"].items() if name in (key, key[0])]
            edges = _union(each for edges in known for each in _ranges(edges)) or self.refuse(f"it uses {category[0]}")
            return self.signed(edges, (category[1] == "P") != bool(category[2]))
        return None

    def signed(self, edges: Edges, negated: bool) -> Edges:
        return _complement(self.in_any_case(edges)) if negated else self.in_any_case(edges)

    def in_any_case(self, edges: Edges) -> Edges:
        if "i" not in self.flags:
            return edges
        if edges[-1] > 0x80:
            self.refuse("it ignores the case of characters outside ASCII")
        letters = {chr(code).lower() for start, stop in _ranges(edges) for code in range(start, stop)}
        codes = (code for each in letters for code in (ord(each), ord(each.upper()), _THIRD_CASES.get(each)))
        return _union((code, code + 1) for code in codes if code is not None)

    def character(self) -> int:
        if plain := self.take(r"([^\\])|\\([\0-/:-@\[-`{-\x7f])"):
            return ord(plain[1] or plain[2])
        if control := self.take(r"\\([aftnrv])"):
            return _CONTROLS[control[1]]
        number = self.take(r"\\x(?:([0-9A-Fa-f]{2})|\{([0-9A-Fa-f]{1,6})\})")
        if number and (code := int(number[1] or number[2], 16)) < NO_CHARACTER:
            return code
        self.refuse(f"it uses {self.text[self.at : self.at + 2]}" if self.at < len(self.text) else "a [ is not closed")


def parse(text: str) -> tuple[Choice, int]:
    """The pattern, and how many of its groups capture."""
    parser = _Parser(text)
    if re.search("[\ud800-\udfff]", text):
        parser.refuse("it is not UTF-8")
    pattern = parser.choice(0)
    if parser.at < len(text):
        parser.refuse("a ) closes no group")
    if _steps(pattern) > MOST_STEPS:
        parser.refuse(f"written out, it has more than {MOST_STEPS} characters and classes")
    return pattern, parser.groups
