"""A program while it is drawn. Each statement is run at once on example data, so recipes see real shapes and types."""

import inspect
import math
import random
from contextlib import contextmanager
from functools import cache, partial
from itertools import count

import numpy as np
import tensorflow as tf

from .program import Statement, array_source, evaluate, namespace
from .requests import OPEN_SIZES, Feed, draw, draw_data
from .rounding import Probe

MOST_ELEMENTS = 20_000
FIXED_SIZES = (1, 2, 3, 4, 6, 8, 16, 64)


class Unsuitable(Exception):
    """This recipe does not fit these operands."""


def source_of(argument):
    if isinstance(argument, list | tuple):
        return f"[{', '.join(map(source_of, argument))}]"
    return f"tf.{argument.name}" if isinstance(argument, tf.DType) else repr(argument)


def _operator(op):
    return lambda self, other: self.draft.call(op, self, other)


class Value:
    def __init__(self, draft, source, example):
        self.draft, self.source, self.example = draft, source, example
        self.type, self.dtype = example.dtype, example.dtype.name
        self.shape, self.rank = tuple(example.shape), len(example.shape)

    def __repr__(self):
        return self.source

    __add__, __sub__, __mul__, __truediv__ = map(_operator, ["AddV2", "Sub", "Mul", "RealDiv"])
    __floordiv__, __mod__, __pow__, __gt__, __lt__ = map(_operator, ["FloorDiv", "FloorMod", "Pow", "Greater", "Less"])


@cache
def _parameters(op):
    return list(inspect.signature(getattr(tf.raw_ops, op)).parameters)


class Draft:
    """`g.MatMul(a, b)` adds that op, with arguments in the order of `tf.raw_ops`. `g.op` adds the recipe's own."""

    def __init__(self, seed):
        self.random, self.rng = random.Random(seed), np.random.default_rng(seed)
        self.feeds, self.statements, self.pool, self.constants = {}, [], [], []
        self.op_name, self.depth = None, 0
        self._values, self._numbers = namespace(Probe()), count()

    def __getattr__(self, op):
        if not op[0].isupper():
            raise AttributeError(op)
        return partial(self.call, op)

    def op(self, *inputs, **attributes):
        return self.call(self.op_name, *inputs, **attributes)

    def call(self, op, *inputs, **attributes):
        return self.let(self.source_of_call(op, *inputs, **attributes))

    def source_of_call(self, op, *inputs, **attributes):
        arguments = dict(zip(_parameters(op) if inputs else (), inputs, strict=False)) | attributes
        return f"ops.{op}({', '.join(f'{name}={source_of(value)}' for name, value in arguments.items())})"

    def let(self, expression, prefix="v"):
        """Add a statement. Inside a branch or a loop, the expression is written out where it is used."""
        result = evaluate(expression, self._values)
        unpacks = isinstance(result, list | tuple)
        examples = list(result) if unpacks else [result]
        if any(math.prod(example.shape) > MOST_ELEMENTS or len(example.shape) > 6 for example in examples):
            raise Unsuitable
        if self.depth and prefix == "v":
            sources = [f"{expression}[{i}]" for i in range(len(examples))] if unpacks else [expression]
        else:
            sources = [f"{prefix}{next(self._numbers)}" for _ in examples]
            self._values.update(zip(sources, examples, strict=True))
            self.statements.append(Statement(tuple(sources), expression, unpacks))
        values = [Value(self, *pair) for pair in zip(sources, examples, strict=True)]
        return values if unpacks else values[0]

    @contextmanager
    def body(self, like):
        """The inside of a lambda; gives its parameter."""
        self.depth += 1
        name = f"a{next(self._numbers)}"
        self._values[name] = like.example
        try:
            yield Value(self, name, like.example)
        finally:
            self.depth -= 1

    # Chance

    def pick(self, *options):
        return self.random.choice(options)

    def flip(self, chance=0.5):
        return self.random.random() < chance

    def between(self, low, high):
        return self.random.randint(low, high)

    def several(self, number, low, high):
        return [self.between(low, high) for _ in range(number)]

    def axis(self, x):
        return self.between(-x.rank, x.rank - 1)

    def axes(self, x):
        axes = self.random.sample(range(x.rank), self.pick(1, 1, self.between(0, x.rank)))
        return [axis - x.rank * self.flip() for axis in axes]

    def index_type(self):
        return self.pick(tf.int32, tf.int64)

    def some_shape(self, rank):
        shape = [self.pick(1, 2, 2, 3, 3, 4, 4, 6) for _ in range(rank)]
        if rank >= 4:
            shape[1:3] = self.pick(4, 6, 7, 8), self.pick(4, 6, 8)
        elif rank > 1 and self.flip(0.25):
            shape[-1] = self.pick(8, 16, 64)
        if rank and self.flip(0.8):
            shape[0] = OPEN_SIZES[0]
        if rank in (2, 3) and self.flip(0.2):
            shape[self.between(0, rank - 1)] = OPEN_SIZES[1]
        return shape

    # Operands

    def input(self, dtype, shape, kind="data", limit=0):
        name, feed = f"x{next(self._numbers)}", Feed(tf.as_dtype(dtype).name, tuple(shape), kind, limit)
        if math.prod(shape) > MOST_ELEMENTS:
            raise Unsuitable
        self.feeds[name], self._values[name] = feed, tf.constant(draw(self.rng, feed, {}, "quarters"))
        self.pool.append(Value(self, name, self._values[name]))
        return self.pool[-1]

    def literal(self, data, dtype):
        dtype = tf.as_dtype(dtype)
        return self.let(f"tf.constant({data!r}, tf.{dtype.name})", "c")

    def constant(self, dtype, shape):
        """Often one that the program has already, so that weights are shared."""
        shape, size = tuple(shape), math.prod(shape)
        same = [c for c in self.constants if (c.dtype, c.shape) == (dtype, shape)]
        if same and self.flip(0.7):
            return self.pick(*same)
        if size > MOST_ELEMENTS:
            raise Unsuitable
        if size > 24 and dtype != "string":
            numbers = f"np.random.default_rng({self.between(0, 99)}).integers(-32, 33, {shape})"
            scale = f" / {128 if size > 200 else 32}" if "float" in dtype or "complex" in dtype else ""
            source = f"({numbers}{scale}).astype('{dtype}')"
        else:
            mood = self.pick("quarters", "quarters", "past_24_bits" if self.flip(0.6) else "ordinary")
            source = array_source(draw_data(self.rng, dtype, shape, "past_31_bits" if self.flip(0.03) else mood))
        self.constants.append(self.let(f"tf.constant({source})", "c"))
        return self.constants[-1]

    def tensor(self, dtype, shape):
        """A value that the program has computed, a constant or a new input."""
        same = [value for value in self.pool if (value.dtype, value.shape) == (dtype, tuple(shape))]
        if same and self.flip():
            return self.pick(*same)
        if not set(shape) & set(OPEN_SIZES) and self.flip(0.6):
            return self.constant(dtype, shape)
        return self.input(dtype, shape)

    def weights(self, x, *shape):
        return self.tensor(x.dtype, shape) if self.flip(0.15) else self.constant(x.dtype, shape)

    def like(self, x, dtype=None):
        if set(x.shape) <= {*FIXED_SIZES, *OPEN_SIZES}:
            return self.tensor(dtype or x.dtype, x.shape)
        # Another size has probably been computed from an open one, and no input would keep up with it.
        other = self.ReverseV2(x, [0])
        return self.Cast(other, tf.as_dtype(dtype)) if dtype not in (None, x.dtype) else other

    def scalar(self, x):
        if x.type.is_floating and self.flip(0.7):
            return self.literal(self.pick(0.0, 1.0, -1.0, 0.5, 2.0, 3.0, 6.0), x.dtype)
        return self.tensor(x.dtype, ())

    def partner(self, x, dtype=None):
        """A value that broadcasts with `x`."""
        dtype = dtype or x.dtype
        fitting = [
            value
            for value in self.pool
            if value.dtype == dtype
            and (value is not x or self.flip(0.2))
            and all(a == b or 1 in (a, b) for a, b in zip(value.shape[::-1], x.shape[::-1], strict=False))
        ]
        if fitting and self.flip(0.6):
            return self.pick(*fitting)
        if dtype == x.dtype and self.flip(0.3):
            return self.scalar(x)
        kept = x.shape[self.pick(0, self.between(0, x.rank)) :]
        return self.tensor(dtype, [s if s in FIXED_SIZES + OPEN_SIZES and self.flip(0.8) else 1 for s in kept])

    def dim(self, x, axis):
        return x.shape[axis] if x.shape[axis] in FIXED_SIZES and self.flip() else self.size_of(x, axis)

    def size_of(self, x, axis, dtype=tf.int32):
        return self.let(f"tf.shape({x}, tf.{dtype.name})[{axis}]")

    def size(self):
        """A small int32 that is written out, fed, or read from a shape."""
        sized = [(value, axis) for value in self.pool for axis, size in enumerate(value.shape) if size < 9]
        if sized and self.flip(0.4):
            return self.size_of(*self.pick(*sized))
        return self.input("int32", (), "size", 4) if self.flip(0.3) else self.between(1, 4)

    def bounded(self, limit, shape, kind="index", dtype=None):
        """Integers below `limit`. As an input, some requests make them bad."""
        dtype = dtype or self.index_type()
        if set(OPEN_SIZES) & {limit, *shape} or self.flip(0.7) or not 0 < math.prod(shape) < 25:
            return self.input(dtype, shape, kind, limit)
        return self.literal(draw(self.rng, Feed(dtype.name, tuple(shape), kind, limit), {}, "").tolist(), dtype)

    def indices(self, x, axis, shape=None, dtype=None):
        """Indices into an axis of `x`: fresh ones, or integers of the program, wrapped around."""
        integers = [
            value
            for value in self.pool
            if value.type in ([dtype] if dtype else [tf.int32, tf.int64])
            and (value.rank < 3 if shape is None else value.shape == tuple(shape))
        ]
        if integers and self.flip(0.6):
            value = self.pick(*integers)
            return value % self.size_of(x, axis, value.type) if self.flip(0.8) else value
        shape = self.pick((), (3,), (7,), (7,), (2, 3), (7, 2)) if shape is None else shape
        return self.bounded(x.shape[axis], shape, dtype=dtype)
