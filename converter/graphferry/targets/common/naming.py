"""Names in a converted file: the source node's, so that a profile or a viewer can be read."""

from __future__ import annotations

from collections import Counter

from graphferry.formats.metadata import Check, Metadata
from graphferry.support.errors import printable


class Names:
    def __init__(self, metadata: Metadata) -> None:
        self._taken, self._uses = {port.port for port in (*metadata.inputs, *metadata.file_outputs)}, Counter[str]()
        self.checks = list(metadata.checks)

    def fresh(self, origin: str, kind: str) -> str:
        name = stem = f"{printable(origin)}/{kind}" if origin else kind
        while name in self._taken:
            self._uses[stem] += 1
            name = f"{stem}_{self._uses[stem]}"
        self._taken.add(name)
        return name

    def for_check(self, origin: str, cause: str) -> str:
        """Both runtimes put the failing node's name in their error, so the name carries the cause."""
        self.checks.append(Check.numbered(len(self.checks) + 1, origin, cause))
        return f"{printable(origin)}: {printable(cause)} {self.checks[-1].id}"
