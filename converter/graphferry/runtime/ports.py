"""From TensorFlow's names and types to the file's, and back."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from graphferry.formats.feeds import key_for
from graphferry.formats.metadata import Port
from graphferry.ir import Array, dtypes
from graphferry.ir.given_data import as_bytes
from graphferry.support.errors import RunError
from graphferry.targets import OPENVINO
from graphferry.targets.base import Target


def to_file_form(port: Port, array: Array, target: Target) -> Array:
    if port.channels_first:
        array = np.ascontiguousarray(np.moveaxis(array, -1, 1))
    if array.dtype == dtypes.STRING:
        items = array.ravel().tolist()
        if target is OPENVINO and b"\0" in b"".join(items) and any(item.endswith(b"\0") for item in items):
            raise RunError(f"a string of '{port.name}' ends in a zero byte, which OpenVINO drops.")
        try:
            return np.array(list(map(bytes.decode, items)), object).reshape(array.shape)
        except UnicodeDecodeError:
            raise RunError(
                f"a string of '{port.name}' is not UTF-8, which the runtimes' Python bindings need."
            ) from None
    if array.dtype in dtypes.COMPLEXES:
        array = np.stack([array.real, array.imag], -1)
    return np.ascontiguousarray(array[..., None]).view(np.int32) if port.split64 else array


def from_file_form(port: Port, array: Array) -> Array:
    dtype = dtypes.named(port.dtype)
    if port.split64:
        array = np.ascontiguousarray(array).view(dtypes.real_part(dtype))[..., 0]
    if dtype in dtypes.COMPLEXES:
        array = np.ascontiguousarray(array).view(dtype)[..., 0]
    if port.channels_first:
        array = np.ascontiguousarray(np.moveaxis(array, 1, -1))
    return as_bytes(array) if array.dtype == dtypes.STRING else array


def is_plain(port: Port) -> bool:
    """Whether its arrays are the same in the file."""
    is_special = port.dtype == "string" or port.dtype.startswith("complex")
    return not (is_special or port.split64 or port.channels_first)


def _is_plain_text(array: Array) -> bool:
    """Whether these are all `str`, and all get to either runtime as they are."""
    try:
        text = "".join(array.ravel().tolist())
        return "\0" not in text and (text.isascii() or bool(text.encode()))
    except (TypeError, UnicodeEncodeError):
        return False


def _as_text(array: Array) -> Array | None:
    """None for strings that need the full checks."""
    if array.size and isinstance(array.flat[0], bytes):
        try:
            array = np.array(list(map(bytes.decode, array.ravel().tolist())), object).reshape(array.shape)
        except (TypeError, UnicodeDecodeError):
            return None
    return array if _is_plain_text(array) else None


class KnownForms:
    """A server sends the same names, types and shapes again and again. Once a form has passed, it needs no checks."""

    _MOST = 256

    def __init__(self, ports: Sequence[Port]) -> None:
        self._ports = ports
        self._string_ports = [port.port for port in ports if port.dtype == "string"]
        self._ports_by_form: dict[Hashable, list[str]] = {}

    @staticmethod
    def _form(inputs: Mapping[str, Any]) -> Hashable:
        return tuple(inputs), tuple([(x.dtype, x.shape) for x in inputs.values() if type(x) is np.ndarray])

    def feeds_for(self, inputs: Mapping[str, Any]) -> dict[str, Array] | None:
        if (ports := self._ports_by_form.get(self._form(inputs))) is None:
            return None
        feeds = dict(zip(ports, inputs.values(), strict=True))
        for port in self._string_ports:
            feeds[port] = _as_text(feeds[port])
            if feeds[port] is None:
                return None
        return feeds

    def note(self, inputs: Mapping[str, Any], named: Mapping[str, Any], feeds: Mapping[str, Array]) -> None:
        """Only where each array has the file's type and shape. `named` is `inputs` under the source's names."""
        if any(port.split64 or port.channels_first for port in self._ports):
            return
        port_of = {key_for(port.name, named): port.port for port in self._ports}
        ports = [port_of.get(key, "") for key in named]
        if sorted(ports) != sorted(feeds):
            return
        pairs = zip(inputs.values(), map(feeds.__getitem__, ports), strict=True)
        if all(type(x) is np.ndarray and (x.dtype, x.shape) == (fed.dtype, fed.shape) for x, fed in pairs):
            if len(self._ports_by_form) >= self._MOST:
                self._ports_by_form.clear()
            self._ports_by_form[self._form(inputs)] = ports
