"""The criteria for one converted file, from the source graph and the trials."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from graphferry.frontends.base import Rejected
from graphferry.frontends.tensorflow.oracle.probe import Probe
from graphferry.frontends.tensorflow.reading.graph import SourceNode, Tensor
from graphferry.ir import Array, dtypes
from graphferry.ir.dtypes import DType
from graphferry.verification.compare import ties as near_ties
from graphferry.verification.compare.arrays import INEXACT, Tolerance, widened
from graphferry.verification.compare.criteria import Answer, Arithmetic, Criteria, Leeway, nominal_tolerance, scaled
from graphferry.verification.compare.noise import Noise
from graphferry.verification.compare.ties import Ties
from graphferry.verification.dataflow import ORDERINGS, SELECTIONS, Dataflow, bodies_inside, coarsest, rounds
from graphferry.verification.recording.cases import Trial

_EQUALITIES = ("Equal", "NotEqual")
_QUANTISERS = ("FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel")
_STEPS = (*ORDERINGS, *_EQUALITIES, *_QUANTISERS, "Bucketize", "Floor", "Ceil", "Round", "Rint", "Sign", "Cast")
_MOST_SELECTIONS = 4  # that are tried for one output, from the last one back


def _choices(node: SourceNode) -> Tensor:
    return Tensor(node.name, int(node.op == "TopKV2"))


def _is_exact(values: Array) -> Array:
    """Counts, zeros and clipped values lie on a threshold by design, and not by rounding."""
    whole = (values := widened(values)) == np.round(values)
    return np.asarray(~np.isfinite(values) | whole & (whole.all() | np.isin(values, [0, values.min(), values.max()])))


class _Growing:
    """The margins that have been reached so far, and then those that further runs give."""

    def __init__(self, stages: Iterator[dict[Tensor, Array]]) -> None:
        self._stages, self._latest = stages, next(stages, {})

    def __iter__(self) -> Iterator[dict[Tensor, Array]]:
        yield self._latest
        for margins in self._stages:
            self._latest = margins
            yield margins


class Tolerances:
    """Files with the same arithmetic share one. `rtol` and `atol` are the user's, and each replaces its own term."""

    def __init__(
        self,
        flow: Dataflow,
        trials: Sequence[Trial],
        arithmetic: Arithmetic,
        rtol: float | None,
        atol: float | None,
        random: Sequence[str] = (),
    ) -> None:
        self._random = list(random)
        self._flow, self._trials, self.arithmetic, self._rtol, self._atol = flow, trials, arithmetic, rtol, atol
        self._outputs = flow.interface.outputs
        self._noises: dict[tuple[Tensor, ...], Noise] = {}
        self._leeways: dict[tuple[int, str], tuple[_Growing, Ties | None]] = {}
        self._need_margins: dict[str, None] = {}
        self._answers: dict[tuple[int, str], list[Answer]] = {}

    def criteria(self) -> Criteria:
        wanted = self._trials[0].expected or {}
        tolerances = {name: self._nominal(self._outputs[name], want.dtype) for name, want in wanted.items()}
        rankings = [name for name, want in wanted.items() if want.dtype not in INEXACT and self._is_ranking(name)]
        return Criteria(tolerances, self._atol is None, rankings, self._leeway, self._random, self._answers)

    def _nominal(self, tensor: Tensor, dtype: DType) -> Tolerance:
        lowest = coarsest([dtype, self._flow[tensor].precision]) if dtype in INEXACT else None
        return nominal_tolerance(lowest or dtype, self.arithmetic, self._rtol, self._atol)

    def of(self, tensor: Tensor, want: Array) -> Tolerance:
        nominal = self._nominal(tensor, want.dtype)
        return scaled(nominal, want) if self._atol is None else nominal

    def _growing_margins(
        self, wanted: Mapping[Tensor, Array], feeds: Mapping[str, Array], held: Mapping[Tensor, Array]
    ) -> Iterator[dict[Tensor, Array]]:
        """Nothing for integers, with the user's atol, or where TensorFlow does not run with noise."""
        floats = {tensor: want for tensor, want in wanted.items() if want.dtype in INEXACT}
        if floats and self._atol is None:
            outputs = tuple(self._outputs.values())
            with suppress(Rejected):
                if (key := outputs if floats.keys() <= set(outputs) else tuple(floats)) not in self._noises:
                    self._noises[key] = Noise(self._flow, key, self.arithmetic)
                yield from self._noises[key].margins(floats, feeds, held)

    def margins(
        self, wanted: Mapping[Tensor, Array], feeds: Mapping[str, Array], held: Mapping[Tensor, Array] | None = None
    ) -> dict[Tensor, Array]:
        *_, whole = {}, *self._growing_margins(wanted, feeds, held or {})
        return whole

    def selections_behind(self, output: Tensor) -> list[SourceNode]:
        """The nodes whose choices rounding can change, producers first."""
        nodes = self._flow.behind([output])
        read = {output, *(tensor for node in nodes for tensor in node.inputs)}
        found = [node for node in nodes if node.op in SELECTIONS + _STEPS and _choices(node) in read]
        return [node for node in found if self._has_rounded_scores(node)]

    def inner_selection(self, output: Tensor) -> SourceNode | None:
        """A ranking inside a branch or loop, where TensorFlow cannot be held to another choice."""
        nodes = [node for node in self._flow.behind([output]) if self._flow[Tensor(node.name)].precision is not None]
        bodies = (body for node in nodes for body in bodies_inside(self._flow.source, node))
        return next((node for body in bodies for node in body.graph.nodes.values() if node.op in SELECTIONS), None)

    def _has_rounded_scores(self, node: SourceNode) -> bool:
        """Scores that nothing has rounded tie in every runtime or in none, and TensorFlow's order holds for them."""
        flows = [self._flow[tensor] for tensor in node.inputs[: 1 + (node.op in ORDERINGS)]]
        is_rounded = any(
            flow.precision is not None or (self.arithmetic.half_weights and flow.values != flow.copied)
            for flow in flows
            if flow.inputs
        )
        if node.op == "Cast" and self._flow.dtype(Tensor(node.name)) not in dtypes.INTEGERS:
            return False
        if node.op in _EQUALITIES and self._ranked_side(node) is None:
            return False
        return is_rounded and self._flow.dtype(node.inputs[0]) in dtypes.FLOATS

    def _ranked_side(self, node: SourceNode) -> int | None:
        """The operand of a comparison from which the other one is picked, as in `x == max(x)`."""
        graph = self._flow.source.graph
        for side in (0, 1) if node.op in ORDERINGS + _EQUALITIES else ():
            scores, tensor = graph.producer(node.inputs[side]), graph.producer(node.inputs[1 - side])
            is_picked = False
            while tensor != scores and tensor not in self._flow.inputs.values():
                if rounds(maker := graph.nodes[tensor.node]) or not maker.inputs:
                    break
                is_picked |= maker.op in ("Max", "Min", "TopKV2")
                tensor = graph.producer(maker.inputs[0])
            if tensor == scores and is_picked:
                return side
        return None

    def _is_ranking(self, name: str) -> bool:
        """The output is a TopK's indices, or ids that are looked up by them."""
        graph, tensor = self._flow.source.graph, self._outputs[name]
        while (tensor := graph.producer(tensor)) not in self._flow.inputs.values():
            node = graph.nodes[tensor.node]
            if node.op in ("Cast", "StridedSlice", "Slice", "Squeeze"):
                tensor = node.inputs[0]
            elif node.op in ("Gather", "GatherV2", "ResourceGather", "LookupTableFindV2"):
                tensor = node.inputs[1]
            else:
                return node.op == "TopKV2" and tensor.output == 1
        return False

    def ties(self, tensor: Tensor, feeds: Mapping[str, Array], want: Array) -> tuple[Ties | None, dict[Tensor, Array]]:
        """Also the choices that they are about: noise that changed those would excuse any value."""
        for node in self.selections_behind(tensor)[::-1][:_MOST_SELECTIONS]:
            with suppress(Rejected):
                chosen, ties = self._ties(node, tensor, feeds, want)
                if ties:
                    return ties, {_choices(node): chosen}
        return None, {}

    def _begin_leeway(self, index: int, name: str) -> None:
        """Outputs that have needed a margin before share the runs, unless choices are held for one of them."""
        trial, outputs = self._trials[index], self._outputs
        wanted, names = trial.expected or {}, [name]
        ties, held = self.ties(outputs[name], trial.inputs, wanted[name])
        if not self.selections_behind(outputs[name]):
            self._need_margins[name] = None
            names = [each for each in self._need_margins if (index, each) not in self._leeways]
        margins = _Growing(self._growing_margins({outputs[each]: wanted[each] for each in names}, trial.inputs, held))
        self._leeways.update({(index, each): (margins, ties) for each in names})

    def _leeway(self, index: int, name: str) -> Iterator[Leeway]:
        if name in self._random:
            yield Leeway()
            return
        if (index, name) not in self._leeways:
            self._begin_leeway(index, name)
        growing, ties = self._leeways[index, name]
        yield from (Leeway(margins.get(self._outputs[name]), ties) for margins in growing)

    @cached_property
    def _probe(self) -> Probe:
        return Probe(self._flow.source, self._flow.inputs, self._outputs.values())

    def _fetch(
        self, tensors: Sequence[Tensor], feeds: Mapping[str, Array], held: Mapping[Tensor, Array]
    ) -> list[Array]:
        replaced = {self._probe.tensor(tensor): array for tensor, array in held.items()}
        results = self._probe.fetch(list(map(self._probe.tensor, tensors)), feeds, replaced)
        return [np.asarray(result, object if isinstance(result, bytes) else None) for result in results]

    def _slack(self, scores: Tensor, values: Array, feeds: Mapping[str, Array], held: Mapping[Tensor, Array]) -> Array:
        tolerance, margin = self.of(scores, values), self.margins({scores: values}, feeds, held).get(scores, 0)
        return np.asarray(np.maximum(tolerance.atol, margin) + tolerance.rtol * np.abs(widened(values)))

    def _moved_operands(
        self, node: SourceNode, operands: list[Array], feeds: Mapping[str, Array], held: Mapping[Tensor, Array]
    ) -> list[dict[Tensor, Array]]:
        """A step's operands, as far to each side as rounding can take them."""
        ranked, is_binary = self._ranked_side(node), node.op in ORDERINGS + _EQUALITIES
        side = int(is_binary and not self._flow[node.inputs[0]].inputs) if ranked is None else ranked
        tensor, values = node.inputs[side], widened(operands[side])
        slack = np.where(_is_exact(values), 0, self._slack(tensor, operands[side], feeds, held))
        with np.errstate(all="ignore"):
            moves = [values + slack, values - slack]
            if ranked is not None:
                # The picked score equals itself in any runtime, unless a rival takes its place.
                picked = widened(operands[1 - side])
                if np.broadcast_shapes(values.shape, picked.shape) != values.shape:
                    return []
                sizes = (1,) * (values.ndim - picked.ndim) + picked.shape
                is_near = np.abs(values - picked) <= slack
                rivals = is_near.sum(tuple(axis for axis, size in enumerate(sizes) if size == 1), keepdims=True)
                moves = [np.where(is_near & (rivals > 1), each, values) for each in (*moves, picked)]
            # The other operand may be computed from this one, and must not move with it.
            still = {node.inputs[1 - side]: operands[1 - side]} if is_binary else {}
            return [{**still, tensor: np.asarray(each).astype(operands[side].dtype)} for each in moves]

    def _items(
        self,
        node: SourceNode,
        chosen: Array,
        operands: list[Array],
        feeds: Mapping[str, Array],
        held: Mapping[Tensor, Array],
    ) -> Array:
        if node.op in _STEPS:
            others = [
                self._fetch([_choices(node)], feeds, {**held, **moved})[0]
                for moved in self._moved_operands(node, operands, feeds, held)
            ]
            return np.stack([chosen, *(each for each in others if (each != chosen).any())]).reshape(-1, chosen.size, 1)
        values, axis = operands[0], -1 if node.op == "TopKV2" else int(operands[1])
        scores, slack = (
            np.moveaxis(each, axis, -1).reshape(-1, values.shape[axis])
            for each in (widened(values), self._slack(node.inputs[0], values, feeds, held))
        )
        return near_ties.candidates(-scores if node.op == "ArgMin" else scores, slack, chosen.reshape(len(scores), -1))

    def _ties(
        self, node: SourceNode, output: Tensor, feeds: Mapping[str, Array], want: Array
    ) -> tuple[Array, Ties | None]:
        """TensorFlow's choices, and the others that it might as well have made."""
        chosen, *operands = self._fetch([_choices(node), *node.inputs], feeds, {})
        if not chosen.size:
            return chosen, None

        def output_for(items: Array) -> Array:
            return self._fetch([output], feeds, {_choices(node): items.reshape(chosen.shape)})[0]

        items = self._items(node, chosen, operands, feeds, {})
        others = list(map(output_for, items[1:]))
        if any(other.shape != want.shape for other in others) or not any((other != want).any() for other in others):
            return chosen, None
        ties = Ties(items, np.stack([want, *others]))
        if not near_ties.follows_places(ties):
            ties = replace(ties, owners=near_ties.find_owners(items, want, output_for))
        return chosen, ties if near_ties.follows_places(ties) else None

    def hold_to_choices(self, index: int, name: str, made_at: Callable[[SourceNode, Array], list[Array]]) -> None:
        """If a file's choices in this trial are all near ties, also accept the output that follows from them.

        `made_at` gives the values in the file that may be a node's choices, of which it gets TensorFlow's.
        """
        feeds, output, count = self._trials[index].inputs, self._outputs[name], 0
        held: dict[Tensor, Array] = {}
        with suppress(Rejected):
            for node in self.selections_behind(output):
                chosen, *operands = self._fetch([_choices(node), *node.inputs], feeds, held)
                made = made_at(node, chosen)
                if made and not any(np.array_equal(each, chosen) for each in made):
                    items = self._items(node, chosen, operands, feeds, held)
                    allows = near_ties.is_between if node.op in _STEPS else near_ties.is_allowed
                    allowed = next((each for each in made[::-1] if allows(items, each)), None)
                    if allowed is None:
                        return
                    chosen, count = allowed, count + int((allowed != chosen).sum())
                held[_choices(node)] = chosen
            if count:
                (result,) = self._fetch([output], feeds, held)
                answer = Answer(result, self.margins({output: result}, feeds, held).get(output), count)
                self._answers.setdefault((index, name), []).append(answer)
