"""A program is Python source: what is printed for a failure is what was run."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla

from . import private_ops
from .stand_ins import STAND_INS

_NAME = re.compile(r"\b[xcv]\d+\b")  # inputs, constants and computed values
_IMPORTS = "import numpy as np\nimport tensorflow as tf\nfrom numpy import inf, nan\n"
_IMPORTS += "from tensorflow.compiler.tf2xla.python import xla\n\nimport graphferry\n"


def namespace(ops=private_ops.ops):
    return {"np": np, "tf": tf, "ops": ops, "xla": xla, "nan": np.nan, "inf": np.inf}


@lru_cache(4096)
def _compiled(source, mode):
    return compile(source, "<program>", mode)


# AutoGraph would look for the source of each lambda, slowly and in vain.
@tf.autograph.experimental.do_not_convert
def evaluate(source, values, mode="eval"):
    with np.errstate(all="ignore"):
        return eval(_compiled(source, mode), values)


def names_in(source):
    return _NAME.findall(source)


def array_source(array):
    if array.size == 0:
        return f"np.zeros({array.shape}, '{array.dtype}')"
    values = repr(array.tolist())
    if array.dtype == np.float32:
        values = re.sub(r"\d+\.\d{7,}(e-?\d+)?", lambda number: str(np.float32(number[0])), values)
    return f"np.array({values}, '{array.dtype}')"


@dataclass(frozen=True)
class Placeholder:
    name: str
    dtype: str
    shape: tuple

    def __str__(self):
        return f"{self.name} = tf.compat.v1.placeholder(tf.{self.dtype}, {list(self.shape)}, '{self.name}')"


@dataclass(frozen=True)
class Statement:
    targets: tuple[str, ...]
    expression: str
    unpacks: bool = False

    @cached_property
    def operands(self):
        return names_in(self.expression)

    def __str__(self):
        targets = ", ".join(self.targets)
        return f"[{targets}] = {self.expression}" if self.unpacks else f"{targets} = {self.expression}"


@dataclass(frozen=True)
class Program:
    inputs: tuple[Placeholder, ...]
    statements: tuple[Statement, ...]
    outputs: tuple[str, ...]
    requests: tuple[dict, ...]  # all go through one loaded model, in this order
    split64: bool = False
    check_output: bool = False
    skip_pass: str | None = None

    def pruned(self):
        """Without what no output needs."""
        needed, kept = set(self.outputs), []
        for statement in reversed(self.statements):
            if needed.intersection(statement.targets):
                needed.update(statement.operands)
                kept.append(statement)
        return replace(
            self,
            inputs=tuple(port for port in self.inputs if port.name in needed),
            statements=tuple(reversed(kept)),
            requests=tuple({name: data for name, data in each.items() if name in needed} for each in self.requests),
        )

    @property
    def output_ports(self):
        return [f"out_{name}:0" for name in self.outputs]

    @property
    def has_stand_ins(self):
        return any(f"ops.{op}(" in statement.expression for statement in self.statements for op in STAND_INS)

    def _graph_lines(self):
        outputs = [f"tf.identity({name}, 'out_{name}')" for name in self.outputs]
        return [*map(str, self.inputs), *map(str, self.statements), *outputs]

    def build(self, ops=private_ops.ops):
        """The graph, and its tensors by their names in the program."""
        tensors = namespace(ops)
        with tf.Graph().as_default() as graph:
            evaluate("\n".join(self._graph_lines()), tensors, "exec")
        return graph, tensors

    def _needed_inputs(self, tensors):
        """TensorFlow folds a static shape as it builds, and the graph may then have no use for an input."""
        pending, seen = [tensors[name].op for name in self.outputs], set()
        while pending:
            if (op := pending.pop()).name not in seen:
                seen.add(op.name)
                pending += [*(tensor.op for tensor in op.inputs), *op.control_inputs]
        return [port.name for port in self.inputs if port.name in seen]

    def split_ports(self, tensors):
        ports = {name: name for name in self._needed_inputs(tensors)}
        ports.update(zip(self.output_ports, self.outputs, strict=True))
        return [port for port, name in ports.items() if self.split64 and tensors[name].dtype == tf.int64]

    def source(self, suffix):
        """A script that converts the program and prints its answers."""
        tensors = self.build()[1]
        split = self.split_ports(tensors) if suffix == ".xml" else []
        flags = f", split64={split}" * bool(split) + ", check_output=True" * self.check_output
        save = f"save('model{suffix}', allow_float32=True{flags})"
        skipped = f", skip_pass={self.skip_pass!r}" if self.skip_pass else ""
        names = self._needed_inputs(tensors)
        feeds = [", ".join(f"'{name}': {array_source(each[name])}" for name in names) for each in self.requests]
        is_private = self.has_stand_ins or any("ops._" in line for line in self._graph_lines())
        graph_def = "graph_def_of(graph)" if is_private else "graph.as_graph_def()"
        lines = [
            _IMPORTS,
            "from layer_tests.programs.private_ops import graph_def_of, ops" if is_private else "ops = tf.raw_ops",
            "with tf.Graph().as_default() as graph:",
            *(f"    {line}" for line in self._graph_lines()),
            f"graphferry.convert({graph_def}, outputs={self.output_ports}{skipped}).{save}",
            f"model = graphferry.load('model{suffix}')",
            *(f"print(model({{{each}}}))" for each in feeds),
        ]
        return "\n".join(lines)
