"""What the converted files ask of made inputs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from graphferry.formats.metadata import Metadata


@dataclass(frozen=True)
class Files:
    metadata: Sequence[Metadata]  # of those that load
    keep_narrow: set[str] | None  # the inputs that get no values past 32 bits; None for all

    @property
    def have_rounded_weights(self) -> bool:
        return any(each.has_rounded_weights for each in self.metadata)
