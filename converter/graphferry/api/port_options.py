"""The options that change a file's ports: --split64, --channels-first and --rename. Each takes the source's names."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace

from graphferry.formats.metadata import Metadata, Port
from graphferry.support.errors import InputError, nearest
from graphferry.support.options import Names, split_names

WIDE_TYPES = ("int64", "uint64", "float64", "complex128")
# At rank 3, an image without a batch cannot be told from a batch of sequences.
_IMAGE_RANKS = (4, 5)


def _known(name: str, names: Collection[str], flag: str, kind: str = "input or output") -> str:
    known = next((n for n in (name, f"{name}:0", name.removesuffix(":0")) if n in names), None)
    if known is None:
        advice = nearest(name, names) or ", ".join(dict.fromkeys(names)) or f"leave out {flag}"
        raise InputError(f"{flag} names '{name}', which is no {kind}.", advice=advice)
    return known


def _with_ports(metadata: Metadata, change: Callable[[Port], Port]) -> Metadata:
    return replace(metadata, inputs=list(map(change, metadata.inputs)), outputs=list(map(change, metadata.outputs)))


def _with_partners(metadata: Metadata, names: list[str]) -> list[str]:
    """A state's output is fed back as its input, so the two take the same form."""
    pairs = [(each.input, each.output) for each in metadata.state]
    return [*names, *(name for pair in pairs if not set(pair).isdisjoint(names) for name in pair)]


def with_split_ports(metadata: Metadata, names: Names) -> Metadata:
    wide = [port.name for port in (*metadata.inputs, *metadata.outputs) if port.dtype in WIDE_TYPES]
    split = [_known(name, wide, "--split64", "64-bit input or output") for name in split_names(names)]
    split = _with_partners(metadata, split)
    return _with_ports(metadata, lambda port: replace(port, split64=port.name in split and port.dtype in WIDE_TYPES))


def _is_image(port: Port) -> bool:
    return len(port.shape or ()) in _IMAGE_RANKS


def with_channels_first(metadata: Metadata, names: Names) -> Metadata:
    ports = [*metadata.inputs, *metadata.outputs]
    moved = [_known(name, [port.name for port in ports], "--channels-first") for name in split_names(names)]
    moved = _with_partners(metadata, moved)
    for name in moved:
        named = [port for port in ports if port.name == name]
        if any(map(_is_image, named)):
            continue
        if named[0].shape is None:
            advice = "give each input its shape, as in --inputs 'image[batch,?,?,3]'"
            raise InputError(f"--channels-first names '{name}', whose rank is unknown.", advice=advice)
        cause = f"--channels-first takes ports of rank 4 or 5, and '{name}' has rank {len(named[0].shape)}."
        raise InputError(cause, advice=f"leave '{name}' out of it")
    return _with_ports(metadata, lambda port: replace(port, channels_first=port.name in moved and _is_image(port)))


def _pairs(rename: Names | Mapping[str, str]) -> Iterator[tuple[str, str]]:
    if isinstance(rename, Mapping):
        yield from rename.items()
        return
    for entry in split_names(rename):
        old, equals, new = entry.partition("=")
        if not equals:
            raise InputError(f"--rename takes OLD=NEW, and not '{entry}'.", advice=f"--rename {entry}=NEW")
        yield old.strip(), new.strip()


def with_renamed_ports(metadata: Metadata, rename: Names | Mapping[str, str]) -> Metadata:
    """An output that is named like an input goes by its name in the file, which ends in _output."""
    names = dict.fromkeys(port.port for port in (*metadata.inputs, *metadata.outputs))
    chosen: dict[str, str] = {}
    for old, new in _pairs(rename):
        known = _known(old, names, "--rename")
        # OpenVINO keeps a tensor's names in one list with commas between them.
        if not isinstance(new, str) or not new or new != new.strip() or not new.isprintable() or {*",\\"} & {*new}:
            advice = "give printable text with no comma, no backslash and no space at either end"
            raise InputError(f"--rename cannot name a port {new!r}.", advice=advice)
        if chosen.setdefault(known, new) != new:
            raise InputError(f"--rename gives '{known}' two names.", advice=f"keep '{chosen[known]}' or '{new}'")
    owners: dict[str, str] = {}
    for name in names:
        if (other := owners.setdefault(new := chosen.get(name, name), name)) != name:
            raise InputError(f"--rename would call both '{other}' and '{name}' '{new}'.", advice="choose another name")
    return _with_ports(metadata, lambda port: replace(port, port=chosen.get(port.port, port.port)))
