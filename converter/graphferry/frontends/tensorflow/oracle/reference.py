"""TensorFlow, on the CPU: the answer that converted models are held to."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from graphferry.frontends.base import Rejected
from graphferry.frontends.tensorflow.importing import import_tensorflow, registered_definition
from graphferry.frontends.tensorflow.oracle.flat_graph import FlatGraph
from graphferry.frontends.tensorflow.oracle.text_ops import import_text_ops
from graphferry.frontends.tensorflow.preparing.effects import writes
from graphferry.frontends.tensorflow.reading import meta_graphs
from graphferry.frontends.tensorflow.reading.graph import PLACEHOLDERS, Tensor
from graphferry.frontends.tensorflow.reading.messages import read_bytes
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.ir import Array
from graphferry.support.silence import silenced

_LOCATIONS = ("File ", "Detected at", "Node: ", "[[", "Graph exec")


def _as_array(result: Any) -> Array:
    return np.array(result, object) if isinstance(result, bytes) else np.asarray(result)


class Reference:
    """Runs the source as TensorFlow itself loads it. Only tensors inside functions need our flattened graph."""

    framework = "TensorFlow"

    def __init__(
        self, source: Source, inputs: Mapping[str, Tensor], outputs: Mapping[str, Tensor], effects: Sequence[str] = ()
    ) -> None:
        """Variables keep their values between runs. Each run also makes the writes in `effects` that it can."""
        self._tf = import_tensorflow("running the original model")
        self.version: str = self._tf.__version__
        import_text_ops(source)
        self._source, self._inputs, self._outputs = source, dict(inputs), dict(outputs)
        self._effects = [name for name in effects if self._can_run(name)]
        self._fixed: dict[str, Any] = {}
        self._session: Any = None
        try:
            with silenced():
                self._load()
        except (self._tf.errors.OpError, ValueError) as error:
            raise _rejection("TensorFlow cannot load the model.", error) from error

    def _can_run(self, name: str) -> bool:
        nodes = self._source.graph.needed([name], set(self._inputs.values()), controls=False)
        return not any(node.op in PLACEHOLDERS for node in nodes)

    def _load(self) -> None:
        source, tensors = self._source, [*self._inputs.values(), *self._outputs.values()]
        if source.kind == "function":
            signature = source.signatures["serving_default"]
            # Calling a function that writes would change the user's own variables.
            is_plain = not source.frozen and not any(writes(source, node) for node in source.graph.nodes.values())
            if is_plain and (self._inputs, self._outputs) == (signature.inputs, signature.outputs):
                return
        elif not self._effects and not source.library.has_substitutes():
            graph_def = source.original.model if source.kind == "GraphDef" else source.original.model.graph_def
            own = {node.name for node in graph_def.node}
            called = {inner: outer for outer, inner in source.graph.aliases.items()}
            is_whole = not source.original.saver_falls_short and all(called.get(t, t).node in own for t in tensors)
            if is_whole and not self._cuts_a_call() and not self._cuts_off_a_missing_op():
                self._names = {tensor: str(called.get(tensor, tensor)) for tensor in tensors}
                steps = self._setup_steps(own)
                used = [*self._names.values(), *map(str, source.frozen), *self._fixed]
                used += [name for step, feeds in steps for name in (step, *feeds)]
                whole_file = source.original.whole_file
                self._start(
                    read_bytes(whole_file) if whole_file else graph_def.SerializeToString(),
                    own.intersection(Tensor.parse(name).node for name in used),
                )
                for step, feeds in steps:
                    self._session.run(step, feeds)
                self._fixed.update({str(tensor): array for tensor, array in source.frozen.items()})
                return
        flat = FlatGraph(source, list(self._inputs.values()), list(self._outputs.values()), self._effects)
        self._effects = flat.effects
        self._names = {tensor: flat.name_of(tensor) for tensor in tensors}
        self._start(flat.proto.SerializeToString())
        self._fixed = flat.weights
        for name in flat.setup:
            self._session.run(name, flat.weights)

    def _cuts_a_call(self) -> bool:
        """TensorFlow runs a call whole: it would ask for inputs, and raise for bad ones, that a cut has left out."""
        source, fed, wanted = self._source, set(self._inputs.values()), set(self._outputs.values())
        if any(wanted == set(s.outputs.values()) and fed == set(s.inputs.values()) for s in source.signatures.values()):
            return False
        graph = source.graph
        nodes = graph.needed((tensor.node for tensor in wanted - fed), fed)
        used = {tensor for node in nodes for tensor in node.inputs} | wanted
        called = {node.name for node in nodes if node.arguments and not node.inlined}
        arguments = [graph.aliases.get(t, t) for name in called for t in graph.nodes[name].arguments]
        whole = graph.needed((tensor.node for tensor in arguments if tensor not in fed), fed)
        return any(node.op in PLACEHOLDERS for node in whole) or any(
            outer.node in called and inner not in used for outer, inner in graph.aliases.items()
        )

    def _cuts_off_a_missing_op(self) -> bool:
        """A tensor can only be fed once the nodes before it have been loaded."""
        before = self._source.graph.needed(tensor.node for tensor in self._inputs.values())
        return any(node.foreign and registered_definition(node.op) is None for node in before)

    def _start(self, graph_def: bytes, used: Collection[str] | None = None) -> None:
        """With `used`, only these nodes are loaded, and what they need: the rest may not load any more."""
        v1 = self._tf.compat.v1
        with self._tf.Graph().as_default() as graph:
            parsed = v1.GraphDef.FromString(graph_def)
            for node in parsed.node:
                node.ClearField("device")
                # Neither changes a result, and TensorFlow refuses those that are out of date.
                for hint in node.attr.keys() & {"_class", "_output_shapes"}:
                    del node.attr[hint]
            v1.import_graph_def(
                parsed if used is None else v1.graph_util.extract_sub_graph(parsed, list(used)), name=""
            )
        config = v1.ConfigProto(device_count={"GPU": 0}, allow_soft_placement=True)
        # The optimiser would remove some of the errors, and reorder some of the sums, that are being compared.
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        self._session = v1.Session(graph=graph, config=config)

    def _setup_steps(self, own: set[str]) -> list[tuple[str, dict[str, Any]]]:
        """The nodes that restore the variables and fill the tables, each with what it is fed."""
        source, meta, steps = self._source, self._source.original.model, []
        if source.kind == "SavedModel":
            self._fixed = {name: f"{source.original.folder}/{path}" for name, path in meta_graphs.assets(meta).items()}
        # As in TensorFlow's loader, a model without an index leaves its variables to the init op.
        if (
            source.original.checkpoint
            and meta.saver_def.restore_op_name
            and Path(f"{source.original.checkpoint}.index").exists()
        ):
            feeds = {**self._fixed, meta.saver_def.filename_tensor_name: str(source.original.checkpoint)}
            steps.append((meta.saver_def.restore_op_name, feeds))
        if source.kind == "SavedModel":
            setup = meta_graphs.init_ops(meta)
        else:
            fillers = [node.initializer.name for node in source.graph.nodes.values() if node.initializer]
            setup = [name for name in fillers if name in own and name not in source.saver_nodes]
        return [*steps, *((Tensor.parse(name).node, dict(self._fixed)) for name in dict.fromkeys(setup))]

    def run(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        try:
            with silenced():
                results = self._call_function(feeds) if self._session is None else self._run_session(feeds)
        except (self._tf.errors.OpError, ValueError) as error:
            raise _rejection("TensorFlow rejects the inputs.", error) from error
        return dict(zip(self._outputs, map(_as_array, results), strict=True))

    def _run_session(self, feeds: Mapping[str, Array]) -> Sequence[Any]:
        fed = {self._names[tensor]: feeds[name] for name, tensor in self._inputs.items()}
        fetches = [self._names[tensor] for tensor in self._outputs.values()]
        return list(self._session.run([fetches, self._effects], {**self._fixed, **fed})[0])

    def _call_function(self, feeds: Mapping[str, Array]) -> Sequence[Any]:
        function, tf = self._source.original.model, self._tf
        with tf.device("CPU"):
            arguments = [
                tf.constant(feeds[name], t.dtype) for name, t in zip(self._inputs, function.inputs, strict=False)
            ]
            results = function._call_flat(arguments, function.captured_inputs)
        return [result.numpy() for result in tf.nest.flatten(results, expand_composites=True) if result is not None]


def _rejection(cause: str, error: Exception) -> Rejected:
    if lacking := re.search(r"Op type not registered '([^']+)'", str(error)):
        advice = "pass --custom-ops FILE.py, with a function for that op or a call of tf.load_op_library"
        return Rejected(f"TensorFlow does not have the op {lacking[1]}.", advice=advice)
    return Rejected(cause, details=_summary(error))


def _summary(error: Exception) -> list[str]:
    text = getattr(error, "message", str(error))
    lines = [line.strip() for line in text.splitlines() if not line.startswith((" ", "\t"))]  # not of a traceback
    telling = [line[:300] for line in lines if line and not line.startswith(_LOCATIONS)]
    node = re.search(r"\{\{node ([^}]+)\}\}|^Detected at node '?([^' ]+)", text, re.MULTILINE)
    return [f"{line} (at {node[1] or node[2]})" if node else line for line in telling[:1]]
