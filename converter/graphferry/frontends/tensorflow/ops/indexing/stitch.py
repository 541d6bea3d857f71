"""DynamicStitch and its inverse, DynamicPartition."""

from __future__ import annotations

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.support.errors import InvalidGraphError


@translates("DynamicStitch", "ParallelDynamicStitch", takes={"indices": Role.SIZE})
def dynamic_stitch(indices: list[Value], data: list[Value]) -> Value:
    """Later writes win; unwritten rows are zero."""
    if not data:
        raise InvalidGraphError("there is nothing to stitch.")
    row_shape, token = p.dims(data[0], p.rank(indices[0])), p.passed()
    for index, part in zip(indices, data, strict=True):
        cause = "the shape of data is not that of its indices followed by the common shape of a slice"
        token += p.check_shape(p.shape_of(part), [p.shape_of(index), row_shape], cause)
    slots = p.concat(*map(p.flatten, indices), axis=0)
    slots = p.after(slots, token + p.check(slots >= 0, "a stitch index is negative"))
    width = p.product(row_shape)
    parts = [p.as_matrix(part, p.rank(index)) for index, part in zip(indices, data, strict=True)]
    count = p.as_size(p.largest(slots, -1)) + 1
    rows = p.concat(p.zeros([1, width], data[0].dtype), *parts, axis=0)
    return p.reshape(p.gather(rows, p.last_writer(slots, count)), [count, row_shape])


@translates("DynamicPartition", takes={"partitions": Role.INDEX})
def dynamic_partition(data: Value, partitions: Value, *, num_partitions: int) -> list[Value]:
    rank = p.rank(partitions)
    cause = "the shape of data does not start with the shape of partitions"
    token = p.check_shape(p.dims(data, 0, rank), p.shape_of(partitions), cause)
    owners = p.checked_indices(p.after(p.flatten(partitions), token), num_partitions, "a partition")
    rows = p.merge_leading(data, rank)
    return [p.gather(rows, p.nonzero(p.equal(owners, number))) for number in range(num_partitions)]
