"""Ids past 32 bits, which OpenVINO takes only in a split port."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from graphferry.formats.metadata import Metadata
from graphferry.passes.analyses.wide_ports import WIDE_INTEGERS, narrow_ports_note, unconfined_inputs
from graphferry.targets import target_of
from graphferry.verification.cost import CostModel
from graphferry.verification.inputs.generators import Ranged
from graphferry.verification.inputs.strategies import LARGEST_DRAWN
from graphferry.verification.inputs.trials import InputMaker
from graphferry.verification.recording.cases import Trial


def _narrow_inputs(metadata: Metadata) -> set[str]:
    return {port.name for port in metadata.inputs if not port.split64}


def inputs_to_keep_narrow(paths: Sequence[Path], own: Mapping[Path, Metadata]) -> set[str] | None:
    """Those that one of our own IRs takes in 32 bits only. None means all: without an IR, `replay` may get one."""
    narrow = [path for path in paths if not target_of(path).has_64_bits]
    return {name for path in narrow if path in own for name in _narrow_inputs(own[path])} if narrow else None


def with_wide_ids(maker: InputMaker, trials: list[Trial], seed: int, keep_narrow: set[str] | None) -> list[Trial]:
    """With one more trial, if there are ids that the model hashes or reduces, and that the files should take whole."""
    rng, feeds, wide = np.random.default_rng([seed, 2]), trials[min(1, len(trials) - 1)].inputs, {}
    for name, kind in maker.base.kinds.items() if keep_narrow is not None else ():
        is_an_id = isinstance(kind, Ranged) and kind.dtype in WIDE_INTEGERS and kind.high == [LARGEST_DRAWN]
        if is_an_id and name not in (keep_narrow or ()):
            wide[name] = np.asarray(rng.integers(2**32, 2**63, feeds[name].shape), kind.dtype)
    expected = maker.answer(feeds | wide) if wide else None
    return [*trials, Trial(feeds | wide, expected)] if expected else trials


def untried_wide_values(costs: CostModel, own: Mapping[Path, Metadata], titles: Mapping[Path, str]) -> Iterator[str]:
    """A pass on made inputs says nothing of the requests that an IR refuses."""
    narrow = {path: _narrow_inputs(metadata) for path, metadata in own.items() if not target_of(path).has_64_bits}
    flags = unconfined_inputs(costs.graph) if costs.graph and narrow else ()
    unconfined = [name for name, flag in zip(costs.names, flags, strict=False) if flag]
    for path, inputs in narrow.items():
        if names := [name for name in unconfined if name in inputs]:
            yield narrow_ports_note(titles[path], names)
