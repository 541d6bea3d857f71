"""The checks and the lookups of many features."""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir.dtypes import FLOAT32, INT32
from graphferry.ir.primitives import joined
from graphferry.ir.tables import Table
from graphferry.targets.openvino.builder import Builder
from graphferry.targets.openvino.legalize.joined_ports import SATURATED, saturate, whole_port
from graphferry.targets.openvino.operators import Output
from graphferry.targets.openvino.registry import lowers

_MOST_READERS = 16  # of one constant. As it loads, OpenVINO compares every two of them
_SHORT_ROW = 32  # elements


@lowers(whole_port)
def convert_port(b: Builder, narrowed: Output) -> Output:
    """A conversion straight from the port is the one operation that sees all 64 bits."""
    return b.cast(b.ports[b.node.inputs[0]], FLOAT32)


@lowers(saturate)
def clamp_and_convert(b: Builder, whole: Output) -> Output:
    return b.cast(b.op("Clamp", whole, min=-float(SATURATED), max=float(SATURATED)), INT32)


@lowers(joined.enforce_columns)
def enforce_columns(b: Builder, ok: Output, *, checks: tuple[tuple[str, str], ...], axis: int) -> Output:
    """As `enforce`, with one operator for each column. None feeds another, since an error quotes the inputs' names."""
    zero, one, tokens = b.constant([0]), b.constant([1]), []
    numbers = b.op("Select", ok, *((one, zero) if b.sizes_vary else (zero, one)), auto_broadcast="numpy")
    for column, number in enumerate(b.ops("Split", numbers, b.constant(0), num_splits=len(checks))):
        name = b.names.for_check(*checks[column])
        if column and not column % _MOST_READERS:
            zero, one = b.constant([0]), b.constant([1])
        if b.sizes_vary:
            tokens.append(b.op("Slice", zero, zero, one, number, zero, name=name))
        else:
            tokens.append(b.op("GatherElements", zero, number, axis=0, name=name))
    return b.op("ReduceMax", b.op("Concat", *tokens, axis=0), zero, keep_dims=False)


def _reads_short_rows(positions: Value, table: Table) -> bool:
    """GatherND copies those in half of Gather's time. It does not look at its indices, so they must be proven."""
    count, width = table.rows.shape
    return table.rows.dtype == table.dtype == FLOAT32 and 1 < width <= _SHORT_ROW and positions.within(0, count - 1)


@lowers(joined.embed)
def embed(b: Builder, positions: Output, *, table: Table) -> Output:
    def gather(params: Output, indices: Output) -> Output:
        return b.op("Gather", params, indices, b.constant(0), batch_dims=0)

    stored = b.stored(table.rows, table.names[0])
    if _reads_short_rows(b.node.inputs[0], table):
        return b.op("GatherND", stored, b.op("Unsqueeze", positions, b.constant([-1])), batch_dims=0)
    if table.scales is None:
        # OpenVINO moves this conversion past the gather. Written after it, the whole table is expanded on loading.
        return gather(b.cast(stored, table.dtype), positions)
    codes = b.cast(gather(b.stored(table.scales.codes, table.names[0]), positions), INT32)
    factors = b.cast(gather(stored, positions), FLOAT32), gather(b.constant(table.scales.steps, FLOAT32), codes)
    return b.cast(b.op("Multiply", *factors, auto_broadcast="numpy"), table.dtype)
