"""ScatterNd and the tensor scatters, on a tensor whose indexed dimensions are merged."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.ops.indexing.gather_nd import ignores_bad_indices
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import BOOL, STRING
from graphferry.oplib.arguments import sizes
from graphferry.oplib.scatter_nd import combine_rows, replace_rows, scattered_rows
from graphferry.support.errors import ConversionError


def translator(write: Callable[[Value, Value, Value], Value]) -> Callable[..., Value]:
    def translate(tensor: Value, indices: Value, updates: Value, *, bad_indices_policy: str) -> Value:
        drops_bad = ignores_bad_indices(bad_indices_policy)
        return p.reshape_like(write(*scattered_rows(tensor, indices, updates, drops_bad)), tensor)

    return translate


def _subtract(base: Value, slots: Value, rows: Value) -> Value:
    if base.dtype in (BOOL, STRING):
        raise ConversionError(
            f"{dtypes.name(base.dtype)} values cannot be subtracted.", advice="cast to a number first"
        )
    return combine_rows("sum", base, slots, -rows)


WRITES: dict[str, Callable[[Value, Value, Value], Value]] = {
    "Add": partial(combine_rows, "sum"),
    "Sub": _subtract,
    "Max": partial(combine_rows, "max"),
    "Min": partial(combine_rows, "min"),
    "Update": replace_rows,
}
scatter_add = translator(WRITES["Add"])
for _name, _write in WRITES.items():
    translates(f"TensorScatter{_name}", takes={"indices": Role.INDEX})(translator(_write))


@translates("ScatterNd", takes={"indices": Role.INDEX, "shape": Role.SIZE})
def scatter_nd(indices: Value, updates: Value, shape: Value, *, bad_indices_policy: str) -> Value:
    blank = p.zeros(sizes(shape, "shape"), updates.dtype)
    return scatter_add(blank, indices, updates, bad_indices_policy=bad_indices_policy)
