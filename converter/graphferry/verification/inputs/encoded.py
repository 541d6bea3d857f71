"""Images, raw numbers and records for an input that the host decodes, so that its readers are held to TensorFlow's."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from graphferry.host.decoding import Decoded
from graphferry.host.examples.messages import write_example, write_feature_lists
from graphferry.host.examples.records import Records
from graphferry.host.examples.rules import Feature
from graphferry.host.extras import from_extra
from graphferry.host.images.reader import Images
from graphferry.host.lifting import lift_host_reads
from graphferry.host.numbers import Numbers
from graphferry.ir import Array, Graph, dtypes
from graphferry.ir import primitives as p
from graphferry.support.errors import ConversionError
from graphferry.verification.inputs.generators import Choices, Sizes, Values

# It makes one string. If the flag is set, that is as ordinary as can be: a model is likeliest to take it.
_Maker: TypeAlias = Callable[[np.random.Generator, bool], bytes]

_USUAL_IMAGES = [(32, 32), (28, 28), (224, 224)]
_USUAL_COUNTS = [12, 1]
_MOST_HINTS, _MOST_STEPS = 3, 4
_MODES = {"JPEG": ["RGB", "RGB", "L"], "PNG": ["RGB", "RGBA", "L", "P"], "GIF": ["P"], "BMP": ["RGB"]}


@dataclass
class Encoded(Values):
    make: _Maker = lambda rng, is_plain: b""

    def _strings(self, shape: Sizes, rng: np.random.Generator, is_plain: bool) -> Array:
        return np.array([self.make(rng, is_plain) for _ in range(math.prod(shape))], object).reshape(shape)

    def plain(self, shape: Sizes, extent: int) -> Array:
        return self._strings(shape, np.random.default_rng(0), True)

    def random(self, shape: Sizes, extent: int, rng: np.random.Generator) -> Array:
        return self._strings(shape, rng, False)


def _image(reader: Images, size: tuple[int, int] | None, rng: np.random.Generator, is_plain: bool) -> bytes:
    """Patches of colour with some grain, so that it is still not flat once it is made smaller."""
    pillow = from_extra("PIL.Image", "images")
    unfit = {1: ["GIF", "BMP"], 4: ["JPEG", "GIF"]}.get(reader.channels, []) + ["GIF"] * (reader.frames == "none")
    kinds = [kind for kind in reader.formats if kind not in unfit] or reader.formats
    kind = kinds[0] if is_plain else kinds[rng.integers(len(kinds))]
    # Where the model takes an image's own channels, it most likely expects three.
    mode = "RGB" if is_plain or not reader.channels else _MODES[kind][rng.integers(len(_MODES[kind]))]
    height, width = size or rng.integers(24, 80, 2).tolist()
    patches = pillow.fromarray(rng.integers(24, 232, (3, 3, 4), np.uint8)).resize((width, height), pillow.NEAREST)
    pixels = np.asarray(patches) + rng.integers(0, 48, (height, width, 4), np.uint8) - np.uint8(24)
    image = pillow.fromarray(pixels if mode == "RGBA" else pixels[..., :3]).convert(mode)
    options = {"progressive": bool(rng.integers(2)), "subsampling": int(rng.integers(3))} if kind == "JPEG" else {}
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def _numbers(dtype: str, count: int, rng: np.random.Generator, is_plain: bool) -> Array:
    """Wide integers are small, as they may be ids."""
    named = dtypes.named(dtype)
    if named.kind not in "iub":
        return rng.standard_normal(count).astype(named)
    limit = 1 if is_plain else {"uint8": 256, "bool": 2}.get(dtype, 3)
    return rng.integers(limit, size=count).astype(named)


def _raw(reader: Numbers, count: int, rng: np.random.Generator, is_plain: bool) -> bytes:
    numbers = _numbers(reader.dtype, count, rng, is_plain)
    return (numbers if reader.little_endian else numbers.byteswap()).tobytes()


def _record(reader: Records, inner: Mapping[str, _Maker], rng: np.random.Generator, is_plain: bool) -> bytes:
    """`inner` is for the features that are decoded in turn. All of variable length are as long as each other."""
    length, words = 2 if is_plain else int(rng.integers(_MOST_STEPS)), Choices(dtypes.STRING)

    def values(owner: str, feature: Feature, count: int) -> list[Any]:
        if owner in inner:
            return [inner[owner](rng, is_plain) for _ in range(count)]
        if feature.dtype == "string":
            return list(words.random((count,), 0, rng))
        return list(_numbers(feature.dtype, count, rng, is_plain).tolist())

    context, lists = {}, {}
    for owner, feature in reader.rules.items():
        count, is_dense = math.prod(feature.fixed_shape), feature.kind == "dense"
        if owner.startswith("lists"):
            counts = [count if is_dense else step % 3 + 1 for step in range(length)]
            lists[feature.key] = feature.dtype, [values(owner, feature, each) for each in counts]
        elif not is_dense or feature.is_padded:
            context[feature.key] = feature.dtype, values(owner, feature, count * length)
        elif length or not feature.default or owner in inner:
            context[feature.key] = feature.dtype, values(owner, feature, count)
    return write_example(context) + (write_feature_lists(lists) if lists else b"")


def _in_base64(make: _Maker, rng: np.random.Generator, is_plain: bool) -> bytes:
    return base64.urlsafe_b64encode(make(rng, is_plain))


def _makers(name: str, steps: Mapping[str, Decoded], hints: Sequence[Sizes]) -> Iterator[_Maker]:
    """The likeliest first. `hints` are shapes that the model gives something."""
    reading = steps[name].readings[0]
    reader, makers = reading.reader, list[_Maker]()
    if isinstance(reader, Images):
        sizes = [(hint[-3], hint[-2]) if len(hint) > 2 else (hint[0], hint[1]) for hint in hints if len(hint) > 1]
        makers = [partial(_image, reader, size) for size in dict.fromkeys([None, *sizes, *_USUAL_IMAGES])]
    elif isinstance(reader, Numbers):
        makers = [partial(_raw, reader, count) for count in dict.fromkeys([*map(math.prod, hints), *_USUAL_COUNTS])]
    elif isinstance(reader, Records):
        decoded = {key.rpartition("/")[0]: each for key, each in reading.inputs.items() if each in steps}
        choices = {owner: list(_makers(each, steps, hints)) or [Encoded.make] for owner, each in decoded.items()}
        for turn in range(max(map(len, choices.values()), default=1)):
            makers.append(partial(_record, reader, {owner: each[turn % len(each)] for owner, each in choices.items()}))
    return (partial(_in_base64, make) if reading.base64 else make for make in makers)


def _hints(graph: Graph) -> list[Sizes]:
    shapes = (node.outputs[0].shape or () for node in graph.walk() if node.primitive is p.reshape)
    known = (tuple(dim for dim in shape if isinstance(dim, int)) for shape in shapes)
    return list(dict.fromkeys(sizes for sizes in known if math.prod(sizes) > 4))[:_MOST_HINTS]


def encoded_kinds(graph: Graph, names: Sequence[str]) -> dict[str, list[Values]]:
    """For each of the source's inputs that the host decodes."""
    try:
        steps = {step.name: step for step in lift_host_reads(graph, names)[2]}
    except ConversionError:
        return {}
    return {name: [Encoded(dtypes.STRING, make=make) for make in _makers(name, steps, _hints(graph))] for name in steps}
