"""What a converted model owes for each request: TensorFlow's answer where that is well defined, or an error."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import tensorflow as tf

from graphferry.api.conversion import open_program
from graphferry.frontends.base import Rejected
from graphferry.support.errors import GraphferryError
from graphferry.support.options import SourceOptions
from graphferry.verification.compare.arrays import EXACT, Tolerance, compare, tolerance_for

from .private_ops import graph_def_of
from .rounding import run_eagerly
from .undefined import Undefined

_CONSTANT_CHOICE = re.compile(r"Select(V2)?\(condition=c\d")
# The ops that read only the sizes of their operand. A histogram of one bin is a count.
_SIZES = re.compile(r"(?:ops|tf)\.(shape|Shape|Size|Rank|ZerosLike|OnesLike|HistogramFixedWidth(?=.*nbins=1\)))\(")
_MEASURES = ("Shape", "ShapeN", "Size", "Rank", "TensorListElementShape", "TensorListLength")
_ONE_FOR_EACH = ("ops.ShapeN(", "ops.IdentityN(")


class _Optimised:
    """The graph as TensorFlow runs it by default."""

    def __init__(self, path, outputs):
        self._path, self._outputs = path, outputs

    @cached_property
    def _session(self):
        with tf.Graph().as_default() as graph:
            tf.graph_util.import_graph_def(tf.compat.v1.GraphDef.FromString(self._path.read_bytes()), name="")
        return tf.compat.v1.Session(graph=graph)

    def accepts(self, feeds):
        try:
            self._session.run(self._outputs, feeds)
        except (tf.errors.OpError, ValueError):
            return False
        return True


@dataclass
class Expected:
    request: dict
    outputs: dict | None  # None where TensorFlow raises; only the outputs that rounding does not decide
    rounded: dict  # by output, the float types that were rounded on the way to it
    is_wide: bool
    error: str = ""

    def tolerance(self, port, target):
        """Moved data is exact. Computed floats get the tolerance of the coarsest type that they went through."""
        dtype, rounded = self.outputs[port].dtype, self.rounded[port]
        if dtype.kind not in "fc" or not rounded:
            return EXACT
        return max(tolerance_for(each, target) for each in (dtype, *rounded))


def _as_array(tensor):
    data = tensor.numpy()
    return np.array(data, object) if isinstance(data, bytes) else np.asarray(data)


def _is_stable(expected, port, results):
    rtol, atol = expected.tolerance(port, "openvino")
    return all(compare(_as_array(each), expected.outputs[port], Tolerance(rtol / 2, atol / 2)).ok for each in results)


@lru_cache(32)
def _is_known_at_conversion(reference):
    """The converter may know more than TensorFlow's shape rules. If it is wrong, the valid requests show that."""
    tensor = reference.deref()
    try:
        opened = open_program(graph_def_of(tensor.graph), SourceOptions(outputs=[tensor.name]))
        return opened.translate(index_checks=True).graph.results[0].const is not None
    except GraphferryError:
        return False


def _is_made_of_sizes(tensor):
    op = tensor.op
    return op.type in (*_MEASURES, "Const") or bool(op.inputs and all(map(_is_made_of_sizes, op.inputs)))


def _needs_no_values(tensor):
    """As in size - size, size < 0, or a slice that is always empty."""
    return (_is_made_of_sizes(tensor) or tensor.shape.num_elements() == 0) and _is_known_at_conversion(tensor.ref())


def _reads_a_known_size(statement, tensors):
    if not _SIZES.match(statement.expression):
        return False
    is_fixed = all(tensors[name].shape.is_fully_defined() for name in statement.operands)
    return is_fixed or _is_known_at_conversion(tensors[statement.targets[0]].ref())


def _operands_read(statement, needed, tensors):
    if statement.expression.startswith(_ONE_FOR_EACH) and len(statement.targets) == len(statement.operands):
        read = [x for result, x in zip(statement.targets, statement.operands, strict=True) if result in needed]
        return [x for x in read if "IdentityN" in statement.expression or not tensors[x].shape.is_fully_defined()]
    results = [tensors[name] for name in statement.targets if name in needed]
    if not statement.operands or all(isinstance(x, tf.Tensor) and _needs_no_values(x) for x in results):
        return []
    return [] if _reads_a_known_size(statement, tensors) else statement.operands


def _has_a_reader(tensor):
    """Of its values. A loop that only overwrites a variable does not read its first value."""
    if any(tensor is result for result in getattr(tensor.graph, "outputs", ())):
        return True
    for op in tensor.consumers():
        if op.type in ("While", "StatelessWhile"):
            places = [place for place, x in enumerate(op.inputs) if x is tensor]
            inner = [graph.inputs[place] for graph in (op._cond_graph, op._body_graph) for place in places]
            if any(map(_has_a_reader, inner)):
                return True
        elif op.type not in ("Shape", "Size", "Rank"):
            return True
    return False


def _is_only_overwritten(tensor):
    return isinstance(tensor, tf.Tensor) and tensor.shape.is_fully_defined() and not _has_a_reader(tensor)


def _is_unread(program, raising, tensors):
    """Whether the outputs read nothing of the statement, or only sizes that are known at conversion."""
    needed = set(program.outputs)
    for statement in reversed(program.statements):
        if needed.intersection(statement.targets):
            if statement is raising:
                return False
            needed.update(x for x in _operands_read(statement, needed, tensors) if not _is_only_overwritten(tensors[x]))
    return raising is not None


def _expect(program, tensors, request, reference, optimised, ports):
    traces = [run_eagerly(program, request)]
    if any(traces[0].rounded.values()):
        traces += [run_eagerly(program, request, direction) for direction in (1, -1)]
    feeds = {port: request[name] for name, port in ports.items()}
    expected = Expected(feeds, None, {}, traces[0].is_wide)
    try:
        expected.outputs = reference.run(feeds)
    except Rejected as error:
        expected.error = " ".join(error.details)
        has_dead_side = any(_CONSTANT_CHOICE.search(statement.expression) for statement in program.statements)
        if has_dead_side or optimised.accepts(feeds) or _is_unread(program, traces[0].raised, tensors):
            raise Undefined("no result needs the values of the op that raises") from error
    if any(bool(trace.raised) != (expected.outputs is None) for trace in traces):
        raise Undefined("whether TensorFlow raises")
    for name, port in zip(program.outputs, program.output_ports, strict=True) if expected.outputs else ():
        expected.rounded[port] = traces[0].rounded.get(name)
        if not _is_stable(expected, port, [trace.values[name] for trace in traces]):
            del expected.outputs[port]
    return expected


def expectations(program, tensors, path):
    """One for each request, but for those that have no defined outcome. `path` holds the program's GraphDef."""
    opened = open_program(path, SourceOptions(outputs=program.output_ports))
    try:
        interface, reference = opened.interface, opened.oracle()
    except Rejected:  # on import TensorFlow knows other shapes, and a faulty shape rule may then refuse its own graph
        return {}
    ports = {port.tensor.node: port.name for port in interface.inputs if port.tensor.node in program.requests[0]}
    found, optimised = {}, _Optimised(path, program.output_ports)
    for position, request in enumerate(program.requests):
        try:
            found[position] = _expect(program, tensors, request, reference, optimised, ports)
        except Undefined:
            continue
    return found
