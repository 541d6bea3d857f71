"""`convert`, and the converted model that it returns."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphferry.api.port_options import with_channels_first, with_renamed_ports, with_split_ports
from graphferry.formats.metadata import Metadata, Port, State, TensorSpec
from graphferry.frontends.tensorflow.preparing.interface import (
    Interface,
    choose_interface,
    split_names,
    warn_of_other_signatures,
)
from graphferry.frontends.tensorflow.reading.custom_ops import CustomOpsRequest
from graphferry.frontends.tensorflow.reading.opening import open_source
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.frontends.tensorflow.translating.refusals import translate
from graphferry.frontends.tensorflow.translating.translation import Carried
from graphferry.ir import Graph, Value, dtypes
from graphferry.passes.lowering.channels_first import move_channels, reorder_dense_weights
from graphferry.passes.lowering.half_weights import halve_weights
from graphferry.passes.optimizing.layout import sink_every_transpose
from graphferry.passes.optimizing.lookups.compression import compress_tables
from graphferry.passes.optimizing.sizes import share_sizes
from graphferry.passes.pipeline import Pass, run_passes, simplify
from graphferry.support.errors import InputError
from graphferry.support.staging import staged
from graphferry.targets import ONNX, OPENVINO, target_of
from graphferry.targets.base import DEFAULT_OPSET, SaveOptions, Target
from graphferry.targets.overwriting import output_files, refuse_overwriting, source_files

if TYPE_CHECKING:
    import onnx


def _port(name: str, value: Value) -> Port:
    shape = None if value.shape is None else [dim if isinstance(dim, int) else dim.label for dim in value.shape]
    return Port(name, dtypes.name(value.dtype), shape, name)


def _named_state(carried: Sequence[Carried], taken: set[str]) -> Iterator[State]:
    for variable in carried:
        name = variable.name
        while not taken.isdisjoint([name, f"{name}:0", f"{name}_next"]):
            name += "_state"
        taken.update([name, f"{name}_next"])
        yield State.starting_at(variable.first, name, f"{name}_next")


class Conversion:
    """A source, translated. `Model` is its public face."""

    def __init__(self, source: Source, interface: Interface, *, index_checks: bool = True) -> None:
        self.source, self.interface = source, interface
        self.graph, carried = translate(source, interface, index_checks=index_checks)
        parameters, results = self.graph.parameters, self.graph.results
        names = [port.name for port in interface.inputs]
        state = list(_named_state(carried, {*names, *interface.outputs}))
        inputs = list(map(_port, [*names, *(each.input for each in state)], parameters))
        outputs = list(map(_port, [*interface.outputs, *(each.output for each in state)], results))
        self.metadata = Metadata(inputs, outputs, index_checks=index_checks, state=state).with_distinct_ports(
            parameters, results
        )
        self.metadata.examples = [rules for rules in interface.examples if set(names).issuperset(rules.inputs)]
        self._simplified = simplify(self.graph)
        self._with_moved_channels = cache(self._move_channels)

    def _move_channels(self, inputs: tuple[int, ...], outputs: tuple[int, ...]) -> Graph:
        graph = simplify(run_passes(self.graph, [partial(move_channels, inputs=inputs, outputs=outputs)]))
        return run_passes(graph, [sink_every_transpose, reorder_dense_weights, share_sizes])

    def export(self, target: Target, options: SaveOptions) -> Any:
        fp16, int8 = options.fp16, options.int8_tables
        metadata = replace(self.metadata, fp16=fp16, int8_tables=int8, check_output=options.check_output)
        metadata = with_renamed_ports(with_channels_first(metadata, options.channels_first), options.rename)
        metadata = metadata if target.has_64_bits else with_split_ports(metadata, options.split64)
        moved = [
            tuple(position for position, port in enumerate(ports) if port.channels_first)
            for ports in (metadata.inputs, metadata.outputs)
        ]
        passes: list[Pass] = [partial(compress_tables, int8=int8, fp16=fp16)] if fp16 or int8 else []
        passes += [halve_weights] if fp16 else []
        graph = run_passes(self._with_moved_channels(*moved) if any(moved) else self._simplified, passes)
        return target.export(graph, metadata, options)

    def write(self, paths: Sequence[Path], options: SaveOptions, place: Callable[[Path], Path]) -> None:
        """Write each file where `place` says."""
        targets = [target_of(path) for path in paths]
        if split_names(options.split64) and all(target.has_64_bits for target in targets):
            raise InputError("--split64 is for OpenVINO IR; ONNX has 64-bit types.", advice="leave it out")
        refuse_overwriting(output_files(paths), source_files(self.source.files))
        for path, target in zip(paths, targets, strict=True):
            target.write(self.export(target, options), place(path))

    def save(self, paths: Sequence[Path], options: SaveOptions) -> None:
        """Write all the files or none."""
        with staged() as place:
            self.write(paths, options, place)


class Model:
    """A converted model, not yet tied to a format. `graphferry.convert` makes one."""

    def __init__(self, conversion: Conversion) -> None:
        self._conversion = conversion

    @property
    def inputs(self) -> list[TensorSpec]:
        """The name, type and shape of each input, in TensorFlow's terms."""
        return [port.spec() for port in self._conversion.metadata.inputs]

    @property
    def outputs(self) -> list[TensorSpec]:
        """The name, type and shape of each output, in TensorFlow's terms."""
        return [port.spec() for port in self._conversion.metadata.outputs]

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        opset: int = DEFAULT_OPSET,
        fp16: bool = False,
        split64: Sequence[str] = (),
        check_output: bool = False,
        int8_tables: bool = False,
        rename: str | Sequence[str] | Mapping[str, str] = (),
        channels_first: str | Sequence[str] = (),
        allow_float32: bool = False,
    ) -> None:
        """Write ONNX (.onnx) or OpenVINO IR (.xml, with a .bin beside it). On failure, nothing changes."""
        options = SaveOptions(opset, fp16, split64, check_output, int8_tables, rename, channels_first, allow_float32)
        self._conversion.save([Path(path)], options)

    def to_onnx(
        self,
        *,
        opset: int = DEFAULT_OPSET,
        fp16: bool = False,
        check_output: bool = False,
        int8_tables: bool = False,
        rename: str | Sequence[str] | Mapping[str, str] = (),
        channels_first: str | Sequence[str] = (),
    ) -> onnx.ModelProto:
        from graphferry.targets.onnx.writing import to_proto

        options = SaveOptions(opset, fp16, (), check_output, int8_tables, rename, channels_first)
        return to_proto(self._conversion.export(ONNX, options))

    def to_openvino(
        self,
        *,
        fp16: bool = False,
        split64: Sequence[str] = (),
        check_output: bool = False,
        int8_tables: bool = False,
        rename: str | Sequence[str] | Mapping[str, str] = (),
        channels_first: str | Sequence[str] = (),
        allow_float32: bool = False,
    ) -> Any:
        """An `openvino.Model`."""
        from graphferry.targets.openvino.writing import to_model

        options = SaveOptions(
            DEFAULT_OPSET, fp16, split64, check_output, int8_tables, rename, channels_first, allow_float32
        )
        return to_model(self._conversion.export(OPENVINO, options))


def convert(
    source: Any,
    inputs: str | Sequence[str] | Mapping[str, Sequence[int | str | None] | None] | None = None,
    outputs: str | Sequence[str] | None = None,
    signature: str | None = None,
    tags: str | Sequence[str] | None = None,
    index_checks: bool = True,
    *,
    freeze: str | Sequence[str] | Mapping[str, Any] | None = None,
    state: bool = False,
    allow_random: bool = False,
    custom_ops: CustomOpsRequest = None,
) -> Model:
    """Translate a path, a GraphDef, a tf.function, a concrete function or a Keras model.

    `inputs` is written as on the command line ('ids[batch,26],mask'), or maps names to shapes.
    So is `freeze` ('keep_prob=1'), or maps names to values.
    `custom_ops` maps the names of ops to functions that compute them in TensorFlow ops, or is a file of those.
    """
    opened = open_source(source, split_names(tags) or None, custom_ops)
    interface = choose_interface(
        opened, inputs, outputs, signature, freeze=freeze, state=state, allow_random=allow_random
    )
    warn_of_other_signatures(opened, interface, signature)
    return Model(Conversion(opened, interface, index_checks=index_checks))
