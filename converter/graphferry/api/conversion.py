"""The one pipeline: open a source, translate it, run the passes, and write it for a target."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from graphferry.api.port_options import with_channels_first, with_renamed_ports, with_split_ports
from graphferry.api.recorded_flags import flags_to_record
from graphferry.api.split_ports import ports_to_split
from graphferry.formats.metadata import Metadata, Port, State
from graphferry.frontends.base import Program, StateVariable, Translated
from graphferry.frontends.choosing import frontend_for
from graphferry.host.steps import stored_steps
from graphferry.ir import Graph, Value, dtypes
from graphferry.passes.analyses.savings import counting_savings
from graphferry.passes.analyses.wide_ports import unconfined_inputs
from graphferry.passes.lowering.channels_first import move_channels
from graphferry.passes.lowering.half_weights import halve_weights
from graphferry.passes.lowering.small_weights import shrink_weights
from graphferry.passes.optimizing.lookups.compression import compress_tables
from graphferry.passes.pipeline import OPTIMIZATIONS, PORT_PASSES, Pass, run_passes, simplify
from graphferry.support.errors import ConversionError, InputError
from graphferry.support.options import Names, SaveOptions, SourceOptions, split_names
from graphferry.support.staging import staged
from graphferry.targets import TARGETS, target_of
from graphferry.targets.base import Target
from graphferry.targets.overwriting import output_files, refuse_overwriting, source_files

_AUTO = "auto"  # as a name in --split64


def open_program(source: Any, options: SourceOptions) -> Program:
    return frontend_for(source).open(source, options)


def _skipped_passes(asked: Names) -> frozenset[str]:
    known = [*OPTIMIZATIONS, *(name for target in TARGETS.values() for name in target.optimizations)]
    names = split_names(asked)
    for name in names:
        if name not in ("all", *known):
            advice = f"all, or any of {', '.join(known)}"
            raise InputError(f"--skip-pass names '{name}', which is no optimisation.", advice=advice)
    return frozenset(known if "all" in names else names)


def _port(name: str, value: Value) -> Port:
    shape = None if value.shape is None else [dim if isinstance(dim, int) else dim.label for dim in value.shape]
    return Port(name, dtypes.name(value.dtype), shape, name)


def _named_state(carried: Sequence[StateVariable], taken: set[str]) -> Iterator[State]:
    for variable in carried:
        name = variable.name
        while not taken.isdisjoint([name, f"{name}:0", f"{name}_next"]):
            name += "_state"
        taken.update([name, f"{name}_next"])
        yield State.starting_at(variable.first, name, f"{name}_next")


def _metadata_of(translated: Translated, *, index_checks: bool) -> Metadata:
    parameters, results = translated.graph.parameters, translated.graph.results
    state = list(_named_state(translated.state, {*translated.inputs, *translated.outputs}))
    inputs = list(map(_port, [*translated.inputs, *(each.input for each in state)], parameters))
    outputs = list(map(_port, [*translated.outputs, *(each.output for each in state)], results))
    steps = stored_steps(translated.host_steps)
    metadata = Metadata(inputs, outputs, index_checks=index_checks, state=state, host_steps=steps)
    return metadata.with_distinct_ports(parameters, results)


def _with_channels_first(ports: Sequence[Port]) -> tuple[int, ...]:
    return tuple(position for position, port in enumerate(ports) if port.channels_first)


class Conversion:
    """A source, translated. `Model` is its public face."""

    def __init__(self, program: Program, options: SourceOptions) -> None:
        self.program, self._skipped = program, _skipped_passes(options.skip_pass)
        self.translated = program.translate(index_checks=options.index_checks)
        self.metadata = _metadata_of(self.translated, index_checks=options.index_checks)
        self.metadata.flags = flags_to_record(options)
        with counting_savings() as self.savings:
            self._simplified = simplify(self.translated.graph, self._skipped)
        self._split: set[str] = set()
        self._with_moved_channels = cache(self._move_channels)

    def _move_channels(self, inputs: tuple[int, ...], outputs: tuple[int, ...]) -> Graph:
        graph = run_passes(self.translated.graph, [partial(move_channels, inputs=inputs, outputs=outputs)])
        return run_passes(simplify(graph, self._skipped), PORT_PASSES, self._skipped)

    @cached_property
    def _unconfined_inputs(self) -> list[str]:
        flags = unconfined_inputs(self.translated.graph)
        return [port.name for port, flag in zip(self.metadata.inputs, flags, strict=True) if flag]

    @property
    def narrow_inputs(self) -> list[str]:
        """The inputs for which the source takes any 64-bit value, and the IR that was exported last does not."""
        return [name for name in self._unconfined_inputs if name not in self._split]

    def export(self, target: Target, options: SaveOptions) -> Any:
        """The target's model, in memory."""
        named = split_names(options.split64)
        ports = {port.name.removesuffix(":0") for port in (*self.metadata.inputs, *self.metadata.outputs)}
        if target.has_64_bits or _AUTO not in named or _AUTO in ports:
            return self._export(target, options)
        named, inputs = [name for name in named if name != _AUTO], list(self._unconfined_inputs)
        while True:
            chosen = ports_to_split(self.translated.graph, self.metadata, inputs)
            try:
                return self._export(target, replace(options, split64=[*named, *chosen]))
            except ConversionError as error:
                # An input whose arithmetic has no exact form in two words keeps its run-time guard.
                if not (refused := [name for name in inputs if f"the split input '{name}'" in error.cause]):
                    raise
                inputs.remove(refused[0])

    def _export(self, target: Target, options: SaveOptions) -> Any:
        fp16, int8 = options.fp16, options.int8_tables
        metadata = replace(self.metadata, fp16=fp16, int8_tables=int8, check_output=options.check_output)
        metadata = with_renamed_ports(with_channels_first(metadata, options.channels_first), options.rename)
        if not target.has_64_bits:
            metadata = with_split_ports(metadata, options.split64)
            self._split = {port.name for port in metadata.inputs if port.split64}
        moved = _with_channels_first(metadata.inputs), _with_channels_first(metadata.outputs)
        passes: list[Pass] = [partial(compress_tables, int8=int8, fp16=fp16)] if fp16 or int8 else []
        passes += [shrink_weights] if self.translated.has_small_weights else []
        passes += [halve_weights] if fp16 else []
        graph = run_passes(self._with_moved_channels(*moved) if any(moved) else self._simplified, passes)
        return target.export(graph, metadata, options, self._skipped)

    def write(self, paths: Sequence[Path], options: SaveOptions, place: Callable[[Path], Path]) -> None:
        """Write each file where `place` says."""
        targets = [target_of(path) for path in paths]
        if split_names(options.split64) and all(target.has_64_bits for target in targets):
            raise InputError("--split64 is for OpenVINO IR; ONNX has 64-bit types.", advice="leave it out")
        refuse_overwriting(output_files(paths), source_files(self.program.files))
        for path, target in zip(paths, targets, strict=True):
            target.write(self.export(target, options), place(path))

    def save(self, paths: Sequence[Path], options: SaveOptions) -> None:
        """Write all the files or none."""
        with staged() as place:
            self.write(paths, options, place)


def convert_for(paths: Sequence[Path], source: Any, options: SourceOptions) -> Conversion:
    """Paths that cannot be written are refused before the work is done."""
    written = output_files(paths)
    program = open_program(source, options)
    refuse_overwriting(written, source_files(program.files))
    return Conversion(program, options)
