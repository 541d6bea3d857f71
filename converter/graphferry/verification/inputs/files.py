"""What the converted files ask of made inputs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from graphferry.formats.metadata import Metadata
from graphferry.ir.shapes import compatible
from graphferry.verification.cost import Shapes


@dataclass(frozen=True)
class Files:
    metadata: Sequence[Metadata]  # of those that load
    keep_narrow: set[str] | None  # the inputs that get no values past 32 bits; None for all

    def take(self, shapes: Shapes) -> bool:
        """Whether inputs of these shapes fit the sizes that the files have fixed."""
        given = {name.removesuffix(":0"): shape for name, shape in shapes.items()}
        for port in (port for each in self.metadata for port in each.inputs if port.shape):
            fixed = [size if isinstance(size, int) else None for size in port.shape or ()]
            if not compatible(fixed, given.get(port.name.removesuffix(":0"))):
                return False
        return True

    @property
    def have_rounded_weights(self) -> bool:
        return any(each.has_rounded_weights for each in self.metadata)
