"""Random ops that are functions of their seeds."""

import tensorflow as tf

from .table import ANY_RANK, FLOAT32, Recipe


def seeds(g):
    seed = g.input("int32", (2,)) if g.flip(0.3) else g.several(2, -9, 9)
    if not g.op_name.endswith("V2") and "Get" not in g.op_name:
        return [seed]
    if g.op_name.endswith("CounterAlg"):
        return g.StatelessRandomGetKeyCounterAlg(seed)
    return [*g.StatelessRandomGetKeyCounter(seed), g.StatelessRandomGetAlg()]


def draw(g, x):
    op, shape = "StatelessRandomUniformV2" if "Get" in g.op_name else g.op_name, g.let(f"tf.shape({x})")
    if "FullInt" in op:
        return g.call(op, shape, *seeds(g), dtype=tf.int32)
    if "Int" in op:
        return g.call(op, shape, *seeds(g), g.between(-5, 0), g.between(1, 100))
    return x + g.call(op, shape, *seeds(g))


OPS = [
    f"StatelessRandom{kind}{form}"
    for kind in ("Uniform", "Normal", "UniformInt", "UniformFullInt")
    for form in ("", "V2")
]
OPS += ["StatelessRandomGetAlg", "StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg"]
RECIPES = [Recipe(" ".join(OPS), FLOAT32, ANY_RANK, draw, 0.02, nests=False)]
