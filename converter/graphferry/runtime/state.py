"""The state of a loaded model, from one request to the next."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from typing import Any

from graphferry.formats.metadata import Metadata
from graphferry.ir import Array
from graphferry.support.errors import InputError


class CarriedState:
    def __init__(self, metadata: Metadata) -> None:
        self._metadata, self._lock = metadata, threading.Lock()
        self.reset()

    def reset(self) -> None:
        types = {port.name: port.dtype for port in self._metadata.inputs}
        with self._lock:
            self.values = {each.input: each.first_value(types.get(each.input, "")) for each in self._metadata.state}

    def added_to(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        if given := sorted(self.values.keys() & inputs.keys()):
            raise InputError(f"'{given[0]}' is state, which the loaded model carries itself.", advice="leave it out")
        return {**inputs, **self.values}

    def through(self, run: Callable[[], dict[str, Array]]) -> dict[str, Array]:
        """Requests take turns, and one that fails changes nothing."""
        if not self._metadata.state:
            return run()
        with self._lock:
            results = run()
            self.values = {each.input: results.pop(each.output) for each in self._metadata.state}
            return results
