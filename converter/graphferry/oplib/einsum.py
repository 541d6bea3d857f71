"""Einsum, as transposes and one matrix product: both runtimes do those faster than their own Einsum."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import BOOL, FLOATS, INT32, DType
from graphferry.ir.primitives.products import matmul
from graphferry.oplib.precision import widened
from graphferry.support.errors import InvalidGraphError

# A letter, or for a dimension of the ellipsis its distance from that ellipsis's end.
Label = str | int


@dataclass
class _Operand:
    value: Value
    labels: list[Label]

    def size(self, label: Label) -> Value:
        return p.dim(self.value, self.labels.index(label))

    def grouped(self, groups: Sequence[Sequence[Label]]) -> Value:
        """One dimension for each group of labels. A group of labels that it lacks has length 1."""
        groups = [[label for label in group if label in self.labels] for group in groups]
        perm = [self.labels.index(label) for group in groups for label in group]
        moved = p.transpose(self.value, perm=perm)
        if all(len(group) <= 1 for group in groups):
            return p.unsqueeze(moved, axes=[axis for axis, group in enumerate(groups) if not group])
        longer = [axis for axis in perm if self.value.dims[axis] != 1]
        moved = self.value if longer == sorted(longer) else moved  # the reshape can move axes of 1 by itself
        return p.reshape(moved, [p.product(p.vector([self.size(label) for label in group])) for group in groups])


def _labels(term: str, rank: int) -> list[Label]:
    before, ellipsis, after = term.partition("...")
    spare = rank - len(before) - len(after)
    if spare < 0 or (spare and not ellipsis) or "." in before + after:
        raise InvalidGraphError(f"the subscripts '{term}' do not fit a tensor of rank {rank}.")
    return [*before, *range(spare, 0, -1), *after]


def _diagonal(x: _Operand) -> _Operand:
    """With each repeated label once."""
    repeated = next((label for label in x.labels if x.labels.count(label) > 1), None)
    if repeated is None:
        return x
    first, second, *_ = (axis for axis, label in enumerate(x.labels) if label == repeated)
    others = [axis for axis in range(len(x.labels)) if axis not in (first, second)]
    moved, length = p.transpose(x.value, perm=[*others, first, second]), x.size(repeated)
    flat = p.reshape(moved, [p.dims(moved, 0, -2), length * length])
    picked = p.gather(flat, p.arange(length) * (length + 1), axis=len(others))
    return _diagonal(_Operand(picked, [*(x.labels[axis] for axis in others), repeated]))


def _summed(x: _Operand, needed: Sequence[Label]) -> _Operand:
    axes = [axis for axis, label in enumerate(x.labels) if label not in needed]
    return _Operand(p.reduce(x.value, kind="sum", axes=axes), [label for label in x.labels if label in needed])


def _contracted(a: _Operand, b: _Operand, result: Sequence[Label]) -> _Operand:
    inner = [label for label in b.labels if label not in result]
    batch = [label for label in result if label in a.labels and label in b.labels]
    rows = [label for label in result if label not in b.labels]
    columns = [label for label in result if label not in a.labels]
    if not inner:
        singly = [[label] for label in result]
        return _Operand(a.grouped(singly) * b.grouped(singly), list(result))
    if [label for label in result if label not in batch] == columns + rows and rows and columns:
        a, b, rows, columns = b, a, columns, rows
    leading = [[label] for label in batch]
    # Against a plain matrix the rows need no merging, which spares a dense layer two reshapes.
    row_groups = [[label] for label in rows] if rows and not batch else [rows]
    product = matmul(a.grouped([*leading, *row_groups, inner]), b.grouped([*leading, inner, columns]))
    if len(row_groups[0]) != 1 or len(columns) != 1:
        sizes = [p.dims(product, 0, len(batch)), *map(a.size, rows), *map(b.size, columns)]
        product = p.reshape(product, sizes)
    return _Operand(product, [*batch, *rows, *columns])


def _check_sizes(operands: Sequence[_Operand]) -> None:
    sizes: dict[Label, Value] = {}
    for x in operands:
        for axis, label in enumerate(x.labels):
            if isinstance(label, str):
                size = p.dim(x.value, axis)
                p.check(p.equal(sizes.setdefault(label, size), size), f"the dimensions labelled '{label}' differ")


def einsum(inputs: list[Value], *, equation: str) -> Value:
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    if not arrow or len(terms) != len(inputs) or len(inputs) > 2:
        raise InvalidGraphError(f"the equation '{equation}' does not fit {len(inputs)} inputs.")
    operands = [_Operand(x, _labels(term, x.rank)) for x, term in zip(inputs, terms, strict=True)]
    _check_sizes(operands)
    known = {label for x in operands for label in x.labels}
    wanted = _labels(right, len(right.replace("...", "")) + sum(isinstance(label, int) for label in known))
    if not known.issuperset(wanted):
        raise InvalidGraphError(f"the result of '{equation}' has a label that no input has.")
    distinct = list(dict.fromkeys(wanted))
    first, *rest = map(_diagonal, operands)
    if rest:
        first = _contracted(
            _summed(first, [*distinct, *rest[0].labels]), _summed(rest[0], [*distinct, *first.labels]), distinct
        )
    return _arranged(_summed(first, distinct), wanted)


def _arranged(x: _Operand, wanted: Sequence[Label]) -> Value:
    """In the order wanted. A label that is wanted twice makes a diagonal, with zeros beside it."""
    result = x.grouped([[] if label in wanted[:axis] else [label] for axis, label in enumerate(wanted)])
    for axis, label in enumerate(wanted):
        if (first := wanted.index(label)) < axis:
            positions = p.arange(x.size(label))
            along = (p.unsqueeze(positions, axes=range(1, len(wanted) - a)) for a in (first, axis))
            result = p.where(p.equal(*along), result, 0)
    return result


@dataclass(frozen=True)
class DotDimensions:
    """As StableHLO names them."""

    lhs_batching_dimensions: Sequence[int]
    rhs_batching_dimensions: Sequence[int]
    lhs_contracting_dimensions: Sequence[int]
    rhs_contracting_dimensions: Sequence[int]


def general_dot(lhs: Value, rhs: Value, dimensions: DotDimensions, dtype: DType) -> Value:
    """XLA's dot, of the type `dtype`. The result's axes are the batch, the rest of `lhs` and the rest of `rhs`."""
    if dtype == BOOL:
        return general_dot(lhs, rhs, dimensions, INT32) > 0
    left: list[Label] = [f"lhs {axis}" for axis in range(lhs.rank)]
    right: list[Label] = [f"rhs {axis}" for axis in range(rhs.rank)]
    shared = [*dimensions.lhs_batching_dimensions, *dimensions.lhs_contracting_dimensions]
    partners = [*dimensions.rhs_batching_dimensions, *dimensions.rhs_contracting_dimensions]
    for axis, partner in zip(shared, partners, strict=True):
        right[partner] = left[axis]
    wanted = [left[axis] for axis in dimensions.lhs_batching_dimensions]
    rows, columns = [label for label in left if label not in right], [label for label in right if label not in left]
    # Where only rhs ends in the axis that is summed, as attention's weights do, it goes first and keeps its layout.
    is_swapped = right[-1:] != left[-1:] and rhs.rank - 1 in dimensions.rhs_contracting_dimensions
    computed = [*wanted, *columns, *rows] if is_swapped else [*wanted, *rows, *columns]
    wanted += [*rows, *columns]
    # A result that is narrower than its operands is rounded once, at the end.
    is_narrowed = (
        dtype in FLOATS and lhs.dtype in FLOATS and lhs.dtype != dtype and lhs.dtype.itemsize >= dtype.itemsize
    )
    common = widened(lhs).dtype if is_narrowed else dtype
    operands = [_Operand(p.cast(lhs, common), left), _Operand(p.cast(rhs, common), right)]
    _check_sizes(operands)
    return p.cast(_arranged(_contracted(operands[0], operands[1], computed), wanted), dtype)
