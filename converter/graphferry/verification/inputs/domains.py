"""Keep made inputs where TensorFlow's results are finite: a NaN hides whatever it is added to."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from graphferry.ir import Array, dtypes
from graphferry.verification.inputs.observer import Observation
from graphferry.verification.inputs.plans import Feeds

# The usual domains, the widest first. Each is a map into it.
_DOMAINS: list[Callable[[Array], Array]] = [
    lambda x: np.abs(x) + 0.05,
    lambda x: 0.95 * np.tanh(x),
    lambda x: 0.05 + 0.9 * np.tanh(np.abs(x)),
    lambda x: np.abs(x) + 1.05,
    lambda x: -np.abs(x) - 0.05,
    lambda x: 0.01 * np.tanh(np.abs(x)) + 0.001,
    *(lambda x, scale=scale: (np.abs(x) + 1.05) * scale for scale in (10, -10, 1e3, -1e3, 1e6)),
]


def _mapped(array: Array, domain: Callable[[Array], Array]) -> Array:
    if array.dtype in dtypes.INTEGERS:
        return np.asarray(np.maximum(array, 1))
    with np.errstate(over="ignore"):
        return np.asarray(domain(array.astype(float))).astype(array.dtype)


class Domains:
    """Learns a domain for each input that needs one."""

    def __init__(self, names: Sequence[str], observe: Callable[[Feeds], Observation | None]) -> None:
        self._names, self._observe = names, observe
        self._chosen: dict[str, Callable[[Array], Array]] = {}

    def applied(self, feeds: Feeds) -> Feeds:
        return {**feeds, **{name: _mapped(feeds[name], domain) for name, domain in self._chosen.items()}}

    def learn(self, feeds: Feeds, seen: Observation) -> tuple[Feeds, Observation]:
        """The most finite form of these inputs."""
        best = feeds
        known = [dict(self._chosen)] if self._chosen else []
        singly = [{name: domain} for name in self._names for domain in _DOMAINS[: _choices_for(feeds[name])]]
        together = [dict.fromkeys(self._names, domain) for domain in _DOMAINS if len(self._names) > 1]
        for change in [*known, *singly, *together]:
            if not seen.faults:
                break
            tried = {**best, **{name: _mapped(feeds[name], domain) for name, domain in change.items()}}
            if (now := self._observe(tried)) and now.badness < seen.badness - 1e-9:
                best, seen = tried, now
                self._chosen.update(change)
        return best, seen


def _choices_for(array: Array) -> int:
    return 1 if array.dtype in dtypes.INTEGERS else len(_DOMAINS)
