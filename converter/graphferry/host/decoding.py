"""The host step for an input whose strings a model decodes, wherever in its graph that happens."""

from __future__ import annotations

import binascii
import importlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from graphferry.formats.feeds import conform
from graphferry.formats.metadata import Port
from graphferry.host.base import Parts, Reader, source_key
from graphferry.host.images.reader import Images, given_pixels
from graphferry.ir import Array
from graphferry.support.errors import CheckError, InputError

# The class of each kind of reader. Its module is imported only for a file that has one.
_READERS = {
    "images": "images.reader.Images",
    "numbers": "numbers.Numbers",
    "records": "examples.records.Records",
    "sentencepiece": "sentencepiece.SentencePiece",
}
_WEB_SAFE = re.compile(rb"[A-Za-z0-9_-]*")
_TO_STANDARD = bytes.maketrans(b"-_", b"+/")


def _from_base64(text: bytes, number: int, name: str) -> bytes:
    """TensorFlow's: the web-safe alphabet, with or without padding."""
    digits = text.removesuffix(b"=").removesuffix(b"=") if len(text) % 4 == 0 else text
    if len(digits) % 4 == 1 or not _WEB_SAFE.fullmatch(digits):
        advice = "encode it with base64.urlsafe_b64encode, which writes - and _ for + and /"
        raise CheckError(f"string {number} of '{name}' is not web-safe base64.", advice=advice)
    return binascii.a2b_base64(digits.translate(_TO_STANDARD) + b"==")


@dataclass(frozen=True)
class Reading:
    reader: Reader
    base64: bool  # the strings are decoded from that first
    inputs: dict[str, str]  # for each of the reader's parts that the model uses

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Reading:
        module, _, name = _READERS[stored["kind"]].rpartition(".")
        kind = getattr(importlib.import_module(f"{__package__}.{module}"), name)
        return cls(kind(**stored["rules"]), stored["base64"], stored["inputs"])

    def stored(self) -> dict[str, Any]:
        return {"kind": self.reader.KIND, "rules": asdict(self.reader), "base64": self.base64, "inputs": self.inputs}

    def feeds(self, parts: Parts, shape: Sequence[int]) -> dict[str, Array]:
        arrays = parts.joined | {key: rows.reshape((*shape, *rows.shape[1:])) for key, rows in parts.each.items()}
        return {name: arrays[key] for key, name in self.inputs.items()}


@dataclass(frozen=True)
class Decoded:
    KEY: ClassVar[str] = "decoded"

    name: str
    shape: list[int | str | None]
    readings: list[Reading]

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Decoded:
        return cls(stored["name"], stored["shape"], list(map(Reading.from_stored, stored["readings"])))

    def stored(self) -> dict[str, Any]:
        return {"name": self.name, "shape": self.shape, "readings": [each.stored() for each in self.readings]}

    @property
    def inputs(self) -> list[str]:
        return [name for reading in self.readings for name in reading.inputs.values()]

    @property
    def title(self) -> str:
        return f"the {self.readings[0].reader.READS} '{self.name}'"

    @property
    def products(self) -> str:
        return " and ".join(dict.fromkeys(reading.reader.MAKES for reading in self.readings))

    def describe(self) -> Iterator[tuple[str, str]]:
        return ((name, each.reader.describe(key)) for each in self.readings for key, name in each.inputs.items())

    def apply(self, data: Mapping[str, Any], ports: Sequence[Port]) -> dict[str, Any]:
        inputs = dict(data)
        if (key := source_key(self, data, ports)) is None:
            return inputs
        given, first = inputs.pop(key), self.readings[0]
        if isinstance(first.reader, Images) and (pixels := given_pixels(given, len(self.shape))) is not None:
            if len(self.readings) > 1:
                cause = f"the model reads the bytes of '{self.name}' in several ways, so pixels cannot stand for them."
                raise InputError(cause, advice="give the encoded images")
            return inputs | first.feeds(first.reader.from_pixels(pixels.images, self.name), pixels.shape)
        strings = conform([Port(self.name, "string", self.shape, "")], {self.name: given})[self.name]
        for reading in self.readings:
            items = strings.ravel().tolist()
            if reading.base64:
                items = [_from_base64(text, number, self.name) for number, text in enumerate(items)]
            inputs |= reading.feeds(reading.reader.read(items, self.name), strings.shape)
        return inputs
