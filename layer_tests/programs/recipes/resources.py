"""Variables and lookup tables."""

import re

import tensorflow as tf

from ..requests import WORDS
from .table import ANY_RANK, INDEX_TYPES, SUMMABLE, Recipe


def variable(g, x):
    initial = g.constant(x.dtype, g.pick((4, 3), (8, 2), (6,)))
    source = f"tf.Variable({initial})"
    if g.op_name == "ResourceGather":
        return g.let(f"{source}.sparse_read({g.indices(initial, 0)})")
    if g.op_name == "ResourceGatherNd":
        return g.let(f"{source}.gather_nd({g.indices(initial, 0, (7, 1))})")
    if g.op_name == "VariableShape":
        return g.let(f"(lambda w: ops.VariableShape(input=w.handle))({source})")
    return g.let(f"{source}.read_value()")


def write(g, x):
    """The variable is filled first, so nothing carries between requests. Each method waits for the one before it."""
    initial = g.constant(x.dtype, (4, 3))
    filled = f"tf.Variable({initial}).assign({g.tensor(x.dtype, (4, 3))})"
    method = "_".join(re.findall("[A-Z][a-z]+", re.sub("Resource|VariableOp", "", g.op_name))).lower()
    if "Slice" in g.op_name:
        return g.let(f"(lambda w: w[1::2].assign(w.read_value()[:2]))({filled}).read_value()")
    if "Nd" in g.op_name:
        operands = f"{g.indices(initial, 0, (2, 1))}, {g.tensor(x.dtype, (2, 3))}"
    elif "Scatter" in g.op_name:
        operands = f"tf.IndexedSlices({g.tensor(x.dtype, (2, 3))}, {g.indices(initial, 0, (2,))})"
    else:
        operands = g.like(initial)
    return g.let(f"{filled}.{method}({operands}).read_value()")


def table(g, x):
    candidates = WORDS if x.dtype == "string" else [-1, 0, 1, 2, 3, 5, 8, 2**24 + 1, 2**31 - 1]
    keys = g.literal(g.random.sample(candidates, 4), x.dtype)
    dtype = g.pick("int64", "int32", "float32", "string")
    default = b"none" if dtype == "string" else -1
    contents = f"tf.lookup.KeyValueTensorInitializer({keys}, {g.constant(dtype, [4])})"
    source = f"tf.lookup.StaticHashTable({contents}, {g.literal(default, tf.as_dtype(dtype))})"
    if g.op_name == "LookupTableExportV2":  # whose order changes between runs
        return g.let(f"tf.reduce_any(tf.equal({source}.export()[0], tf.expand_dims({x}, -1)), -1)")
    return g.let(f"{source}.size()" if g.op_name == "LookupTableSizeV2" else f"{source}.lookup({x})")


KEYS = [*INDEX_TYPES, "int64", "string"]
SCATTERS = "ScatterMul " + " ".join(
    f"Scatter{form}{kind}" for form in ("", "Nd") for kind in ("Add", "Sub", "Max", "Min", "Update")
)
WRITES = f"AssignAddVariableOp AssignSubVariableOp ResourceStridedSliceAssign {SCATTERS.replace('Sc', 'ResourceSc')}"
RECIPES = [
    Recipe(WRITES, ["int32"], ANY_RANK, write, 0.1, nests=False),
    Recipe("VarHandleOp AssignVariableOp ReadVariableOp VariableShape", SUMMABLE, ANY_RANK, variable, 0.2, nests=False),
    Recipe("ResourceGather ResourceGatherNd", SUMMABLE, ANY_RANK, variable, nests=False),
    Recipe("HashTableV2 LookupTableImportV2 LookupTableFindV2", KEYS, ANY_RANK, table, nests=False),
    Recipe("LookupTableSizeV2 LookupTableExportV2", KEYS, ANY_RANK, table, 0.1, nests=False),
]
