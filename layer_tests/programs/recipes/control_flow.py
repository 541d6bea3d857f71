"""Branches, loops and tensor lists. Their bodies are drawn from all the recipes."""

import tensorflow as tf

from .table import ANY, ARRAY, REALS, SUMMABLE, Recipe

CARRIED = SUMMABLE * 3 + ["bool", "uint8", "string", "complex64"]
UP_TO_4D = (0, 4)


def stateful(g, source):
    """TensorFlow writes `If`, `Case` and `While` for bodies that have an op with effects."""
    if g.op_name.startswith("Stateless"):
        return source
    return f"tf.tuple([{source}], control_inputs=[ops.Assert(condition=True, data=[0])])[0]"


def branch(g, x):
    with g.body(x):
        return f"lambda: {stateful(g, g.step_from(x, same_shape=g.flip()))}"


def condition(g, x):
    if x.dtype in REALS and g.flip():
        return g.Max(x, list(range(x.rank))) > g.scalar(x)
    return g.Size(x) > g.size() if g.flip(0.3) else g.tensor("bool", ())


def cond(g, x):
    return g.let(f"tf.cond({condition(g, x)}, {branch(g, x)}, {branch(g, x)})")


def joined_inside(g, x):
    """Only a branch or a loop joins two tensors, so their sizes may differ when it does not run. Both are measured."""
    y = g.input(x.dtype, x.shape)
    joins = [f"tf.concat([{x}, {y}], -1)", f"tf.stack([{x}, {y}])", f"tf.reshape({y}, tf.shape({x}))"]
    products = [f"ops.Mul(x={x}, y={y})", f"ops.BatchMatMulV2(x={x}, y={y}, adj_x=True)"]
    total = f"tf.reduce_max({g.pick(*joins, *products)})"
    zero = f"tf.zeros([], tf.{x.dtype})"
    if g.flip():
        result = g.let(f"tf.cond({g.tensor('bool', ())}, lambda: {total}, lambda: {zero})")
    else:
        turns = g.input("int32", (), "size", 2)
        result = g.let(f"tf.while_loop(lambda i, _: i < {turns}, lambda i, _: (i + 1, {total}), (0, {zero}))[1]")
    return [result, *(g.let(f"tf.range(tf.shape(-{each})[0])") for each in (x, y))]


def case(g, x):
    branches = ", ".join(branch(g, x) for _ in range(g.between(2, 3)))
    return g.let(f"tf.switch_case({g.bounded(3, (), dtype=tf.int32)}, [{branches}])")


def while_(g, x):
    turns, counter, same_shape = g.size(), f"i{g.depth}", g.flip(0.7)
    with g.body(x) as carried:
        step = stateful(g, g.step_from(carried, same_shape=same_shape))
    test, body = f"lambda {counter}, _: {counter} < {turns}", f"lambda {counter}, {carried}: ({counter} + 1, {step})"
    shapes = f"(tf.TensorShape([]), tf.TensorShape({[None] * x.rank}))"
    if same_shape and g.flip():
        body = f"lambda {counter}, {carried}: ({counter} + 1, tf.ensure_shape({step}, {x}.shape))"
        return g.let(f"tf.while_loop({test}, {body}, (0, {x}))[1]")
    return g.let(f"tf.while_loop({test}, {body}, (0, {x}), {shapes})[1]")


def map_fn(g, x):
    with g.body(g.let(f"{x}[0]")) as row:
        step = g.step_from(row, same_shape=True)
    return g.let(f"tf.map_fn(lambda {row}: {step}, {x})")


def scan(g, x):
    with g.body(g.let(f"{x}[0]")) as total, g.body(total) as row:
        step = g.pick(g.AddV2, g.Maximum, g.Sub)(g.step_from(total, same_shape=True), row)
    return g.let(f"tf.scan(lambda {total}, {row}: tf.reshape({step}, tf.shape({total})), {x})")


def element_shape(g, x):
    return g.let(f"tf.shape({x})[1:]")


def as_list(g, x):
    return g.TensorListFromTensor(x, element_shape(g, x))


def stacked(g, x, items):
    return g.TensorListStack(items, element_shape(g, x), x.type)


def position(g, x, shape=()):
    return g.indices(x, 0, shape, tf.int32)


def row(g, x):
    return g.tensor(x.dtype, x.shape[1:])


def backwards(g, x):
    return g.Range(g.size_of(x, 0) - 1, -1, -1)


def list_concat(g, x):
    items = as_list(g, g.ExpandDims(x, 1))
    if g.op_name == "TensorListConcat":
        return g.op(items, x.type, [None] * x.rank)[0]
    return g.op(items, [-1] * x.rank, g.literal([], tf.int64), x.type)[0]


def list_split(g, x):
    lengths = g.Cast(g.Pack([1, g.size_of(x, 0) - 1]), tf.int64)
    items = g.op(x, [-1] * x.rank, lengths)
    return g.TensorListGetItem(items, g.bounded(2, (), dtype=tf.int32), [-1] * x.rank, x.type)


def list_push(g, x):
    items = g.EmptyTensorList(g.Shape(x), -1, x.type)
    items = g.TensorListPushBack(g.TensorListPushBack(items, x), g.like(x))
    return g.TensorListStack(items, g.Shape(x), x.type)


def list_set(g, x):
    items = g.TensorListReserve(element_shape(g, x), g.dim(x, 0), x.type) if "Reserve" in g.op_name else as_list(g, x)
    return stacked(g, x, g.TensorListSetItem(items, position(g, x), row(g, x)))


def list_scatter(g, x):
    if g.op_name.endswith("List"):
        return stacked(g, x, g.op(as_list(g, x), g.like(x), backwards(g, x)))
    return stacked(g, x, g.op(x, backwards(g, x), element_shape(g, x), *[-1] * g.op_name.endswith("V2")))


def list_read(g, x):
    places = position(g, x, [3] if g.op_name.endswith("Gather") else ())
    return g.op(as_list(g, x), places, element_shape(g, x), x.type)


def list_sum(g, x):
    one = g.TensorListSetItem(g.TensorListReserve(element_shape(g, x), g.dim(x, 0), x.type), position(g, x), row(g, x))
    return stacked(g, x, g.AddN([g.ZerosLike(as_list(g, x)) if g.flip() else as_list(g, x), one]))


def optional(g, x):
    held = g.let(f"tf.cond({condition(g, x)}, lambda: ops.OptionalFromValue(components=[{x}]), ops.OptionalNone)")
    value = f"ops.OptionalGetValue(optional={held}, output_types=[{x}.dtype], output_shapes=[{[None] * x.rank}])[0]"
    return g.let(f"tf.cond(ops.OptionalHasValue(optional={held}), lambda: {value}, lambda: -{x})")


def on_lists(ops, build):
    return Recipe(ops, SUMMABLE, (1, 3), build, 0.25, nests=False)


RECIPES = [
    Recipe("StatelessIf", CARRIED, UP_TO_4D, cond, 5),
    Recipe("StatelessIf", ["float32", "int32"], (2, 3), joined_inside, 2, nests=False),
    Recipe("If", CARRIED, UP_TO_4D, cond, 0.5),
    Recipe("StatelessCase Case", CARRIED, UP_TO_4D, case),
    Recipe("StatelessWhile", CARRIED, UP_TO_4D, while_, 5),
    Recipe("While", CARRIED, UP_TO_4D, while_, 0.5),
    Recipe("TensorListStack", CARRIED, (1, 4), map_fn, 1.5),
    Recipe("TensorListStack", SUMMABLE, (1, 3), scan),
    Recipe("ToBool", ANY, (0, ARRAY[1]), lambda g, x: g.op(x), 0.3),
    on_lists("TensorListFromTensor", lambda g, x: stacked(g, x, as_list(g, x))),
    on_lists("TensorListGetItem TensorListGather", list_read),
    on_lists("TensorListReserve TensorListSetItem", list_set),
    on_lists("EmptyTensorList TensorListPushBack", list_push),
    on_lists("TensorListPopBack", lambda g, x: g.op(as_list(g, x), element_shape(g, x), x.type)[1]),
    on_lists("TensorListLength", lambda g, x: g.op(as_list(g, x))),
    on_lists("TensorListElementShape", lambda g, x: g.op(as_list(g, x), tf.int32)),
    on_lists("TensorListResize", lambda g, x: stacked(g, x, g.op(as_list(g, x), g.size()))),
    on_lists("TensorListConcat TensorListConcatV2", list_concat),
    on_lists("TensorListConcatLists", lambda g, x: stacked(g, x, g.op(as_list(g, x), as_list(g, g.like(x)), x.type))),
    on_lists("TensorListScatter TensorListScatterV2 TensorListScatterIntoExistingList", list_scatter),
    on_lists("AddN", list_sum),
    on_lists("OptionalFromValue OptionalNone OptionalHasValue OptionalGetValue", optional),
    on_lists("TensorListSplit", list_split),
]
