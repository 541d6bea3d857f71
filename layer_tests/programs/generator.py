"""Draw a valid program, and its requests, from a seed."""

import zlib
from dataclasses import replace
from itertools import accumulate, count

import tensorflow as tf

from .draft import Draft, Unsuitable, Value
from .private_ops import graph_def_of
from .program import Placeholder, Program
from .recipes import RECIPES
from .requests import OPEN_SIZES, draw_requests, draw_unusual_requests
from .undefined import Undefined

FEWEST_OPS, MOST_OPS = 3, 12
DEEPEST_NESTING = 2
# What TensorFlow raises for operands that an op does not take.
_REJECTIONS = (tf.errors.OpError, ValueError, TypeError, Undefined, Unsuitable)
_WEIGHTS = list(accumulate(recipe.weight * len(recipe.ops.split()) ** 0.5 for recipe in RECIPES))


def _suits(recipe, value):
    return value.dtype in recipe.types and recipe.ranks[0] <= value.rank <= recipe.ranks[1]


class _Generator(Draft):
    def _some_recipe(self):
        return self.random.choices(RECIPES, cum_weights=_WEIGHTS)[0]

    def _operand_for(self, recipe):
        """Mostly a recent value, so that ops form chains for the runtimes to fuse."""
        if self.pool and _suits(recipe, self.pool[-1]) and self.flip(0.7):
            return self.pool[-1]
        if (suitable := [value for value in self.pool if _suits(recipe, value)]) and self.flip(0.9):
            return self.pick(*suitable[-4:])
        low, high = recipe.ranks
        dtype = self.pick(*recipe.types)
        if self.pool and self.flip(0.6) and (x := self.pool[-1]).rank <= high and "string" not in (dtype, x.dtype):
            x = x if x.dtype in recipe.types else self.Cast(x, tf.as_dtype(dtype))
            return x if x.rank >= low else self.let(f"{x}[...{', None' * (low - x.rank)}]")
        return self.input(dtype, self.some_shape(min(max(self.pick(0, 1, 1, 2, 2, 2, 2, 3, 3, 4), low), high)))

    def _attempt(self, recipe, op, x=None, accepts=lambda results: True):
        """The recipe's results, or none and no change to the program."""
        lists = self.statements, self.pool, self.constants
        lengths, outer_op, self.op_name = [len(each) for each in lists], self.op_name, op
        try:
            results = recipe.build(self, x or self._operand_for(recipe))
            results = [results] if isinstance(results, Value) else results
            if results and accepts(results):
                return results
        except _REJECTIONS:
            pass
        finally:
            self.op_name = outer_op
        for each, length in zip(lists, lengths, strict=True):
            del each[length:]
        return []

    def add(self, recipe=None, op=None):
        recipe = recipe or self._some_recipe()
        results = self._attempt(recipe, op or self.pick(*recipe.ops.split()))
        self.pool.extend(reversed(results))
        return results

    def step_from(self, x, same_shape):
        """The body of a branch or loop: a few ops that keep the type and the rank of `x`."""
        if self.depth > DEEPEST_NESTING:
            raise Unsuitable

        def accepts(results):
            y = results[0]
            alike = y.shape == x.shape if same_shape else y.rank == x.rank
            return y.dtype == x.dtype and alike and len(y.source) < 600

        steps = self.pick(0, 1, 1, 1, 2, 2)
        for _ in range(40):
            if not (steps and (recipe := self._some_recipe()).nests and _suits(recipe, x)):
                continue
            if results := self._attempt(recipe, self.pick(*recipe.ops.split()), x, accepts):
                x, steps = results[0], steps - 1
        return x

    def op_count(self):
        return sum(statement.targets[0].startswith("v") for statement in self.statements)

    def finish(self, requests_for=draw_requests):
        computed = [value.source for value in self.pool if value.source.startswith("v")]
        used = {name for statement in self.statements for name in statement.operands}
        outputs = tuple(dict.fromkeys(name for name in computed if name not in used or self.flip(0.1)))
        program = Program((), tuple(self.statements), outputs, (), split64=self.flip(0.25)).pruned()
        used = {name for statement in program.statements for name in statement.operands}
        feeds = {name: feed for name, feed in self.feeds.items() if name in used}
        # Static shapes, some of them with sizes 0 and 1; open batches; or no size known at all.
        style = self.pick("static", "static", "static", *["batch"] * 6, "open")
        fixed = {size: self.pick(*[size] * 5, 1, 1, 0) for size in OPEN_SIZES} if style == "static" else {}

        def declared(size):
            return fixed.get(size, None if style == "open" or size in OPEN_SIZES else size)

        inputs = tuple(Placeholder(name, feed.dtype, tuple(map(declared, feed.shape))) for name, feed in feeds.items())
        return Program(inputs, program.statements, outputs, requests_for(self.rng, feeds, fixed), program.split64)


def _built(program):
    """TensorFlow's shape rules reject some graphs that run eagerly."""
    try:
        return program.build() if program.inputs and program.outputs else None
    except (ValueError, TypeError):
        return None


def generate(seed):
    """The program of this seed, and what `build` gives for it. The last recipe may overshoot `MOST_OPS` a little."""
    for attempt in count():
        draft = _Generator(seed * 100 + attempt)
        ops = draft.between(FEWEST_OPS, MOST_OPS)
        while draft.op_count() < ops:
            draft.add()
        if built := _built(program := draft.finish()):
            return program, built


def on_int64(op, seed):
    """A program of this op alone on an int64 input, if a recipe gives one. Odd seeds split its ports."""
    recipes = [recipe for recipe in RECIPES if op in recipe.ops.split()]
    for attempt in range(10):
        draft = _Generator(seed * 100 + attempt)
        recipe = draft.pick(*recipes)
        recipe = replace(recipe, types=["int64"]) if "int64" in recipe.types else recipe
        if draft.add(recipe, op) and any(feed.dtype == "int64" for feed in draft.feeds.values()):
            program = replace(draft.finish(), split64=seed % 2 == 1)
            if built := _built(program):
                return program, built
    return None


def alone(op, seed):
    """A program of this op alone, with many unusual requests. In company, few of those reach a rare op."""
    recipes = [recipe for recipe in RECIPES if op in recipe.ops.split()]
    for attempt in range(10):
        draft = _Generator(zlib.crc32(op.encode()) + seed * 100 + attempt)
        if draft.add(draft.pick(*recipes), op) and (built := _built(program := draft.finish(draw_unusual_requests))):
            return program, built
    return None


SWEEPS = {"int64": on_int64, "alone": alone}


def reaches(op):
    """Whether a recipe that names `op` gives a valid graph that has it."""
    for seed in range(60):
        draft = _Generator(seed)
        recipes = [recipe for recipe in RECIPES if op in recipe.ops.split()]
        built = draft.add(draft.pick(*recipes), op) and draft.add() and _built(draft.finish())
        if built:
            graph = graph_def_of(built[0])
            inner = (node for function in graph.library.function for node in function.node_def)
            if any(node.op == op for node in (*graph.node, *inner)):
                return True
    return False
