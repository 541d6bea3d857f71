"""The diagonals of matrices. Diagonal 0 is the main one, and positive ones lie above it."""

from __future__ import annotations

from dataclasses import dataclass

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.oplib.arguments import scalar


def as_column(x: Value) -> Value:
    return p.unsqueeze(x, axes=[1])


def matrix_sizes(x: Value) -> tuple[Value, Value]:
    p.check(p.rank(x) >= 2, "the input must be at least a matrix")
    return p.dim(x, -2), p.dim(x, -1)


@dataclass
class Band:
    """Diagonals `low` to `high`, as TensorFlow packs them: the highest first, each in a row of `width`."""

    low: Value
    high: Value
    is_single: bool
    align: str
    rows: Value
    columns: Value

    @staticmethod
    def limits(k: Value, is_single: bool | None = None) -> tuple[Value, Value, bool]:
        """One diagonal is packed in one dimension fewer, so that much has to be settled at conversion."""
        k, cause = p.as_size(p.flatten(k)), "k must be one diagonal, or a lower and an upper one"
        count = p.dim(k, 0)
        k = p.after(k, p.check((count > 0) & (count < 3), cause))
        low, high = p.gather(k, 0), p.last(k)
        p.check(low <= high, cause)
        same = p.equal(count, 1) | p.equal(low, high)
        if same.const is not None:
            return low, low if same.const else high, bool(same.const)
        is_single = count.const is None if is_single is None else is_single
        cause = f"k names {'several diagonals' if is_single else 'one diagonal'}, which changes a rank"
        token = p.enforce(same if is_single else ~same, cause=f"{cause}; fix its length with --inputs, as 1 for one")
        return low, low if is_single else p.after(p.maximum(high, low), token), is_single

    @property
    def width(self) -> Value:
        return p.minimum(self.rows + p.minimum(self.high, 0), self.columns - p.maximum(self.low, 0))

    @property
    def packed_shape(self) -> list[Value | int]:
        return [self.width] if self.is_single else [self.high - self.low + 1, self.width]

    def check(self) -> Value:
        fits = (((-self.rows < k) & (k < self.columns)) | p.equal(k, 0) for k in (self.low, self.high))
        return p.check(next(fits) & next(fits), "a diagonal lies outside the matrix")

    def _length(self, diagonal: Value) -> Value:
        return p.minimum(self.rows + p.minimum(diagonal, 0), self.columns - p.maximum(diagonal, 0))

    def _indent(self, diagonal: Value) -> Value:
        above, below = (p.constant(side == "LEFT") for side in self.align.split("_"))
        is_left = ((diagonal >= 0) & above) | ((diagonal <= 0) & below)
        return p.where(is_left, 0, self.width - self._length(diagonal))

    def pack(self, x: Value, padding: Value) -> Value:
        token = self.check()
        diagonal = as_column(self.high - p.arange(1 if self.is_single else p.after(self.high - self.low + 1, token)))
        step = p.arange(p.after(self.width, token)) - self._indent(diagonal)
        inside = (step >= 0) & (step < self._length(diagonal))
        source = (step - p.minimum(diagonal, 0)) * self.columns + step + p.maximum(diagonal, 0)
        picked = p.gather(p.as_matrix(x, p.rank(x) - 2), p.where(inside, source, 0), axis=1)
        if not self.is_single:
            picked = p.where(inside, picked, padding)
        return p.reshape(picked, [p.dims(x, 0, -2), *self.packed_shape])

    def unpack(self, packed: Value, batch: Value, background: Value, token: Value) -> Value:
        cause = "the diagonals do not have the shape that the matrix and k call for"
        token += p.check_shape(p.shape_of(packed), [batch, *self.packed_shape], cause)
        diagonal = p.arange(self.columns) - as_column(p.arange(self.rows))
        inside = (diagonal >= self.low) & (diagonal <= self.high)
        step = p.arange(self.columns) - p.maximum(diagonal, 0) + self._indent(diagonal)
        source = p.after(p.where(inside, (self.high - diagonal) * self.width + step, 0), token)
        # An empty diagonal may still have a matrix around it, whose other elements need something to read.
        rows = p.as_matrix(packed, p.dim(batch, 0))
        if p.dim(rows, 1).bounds[0] == 0:
            rows = p.concat(rows, p.zeros([p.dim(rows, 0), 1], rows.dtype), axis=1)
        picked = p.gather(rows, source, axis=1)
        return p.where(inside, p.reshape(picked, [batch, self.rows, self.columns]), background)


def matrix_set_diag_v3(x: Value, diagonal: Value, k: Value, *, align: str) -> Value:
    is_single = None if x.shape is None or diagonal.shape is None else diagonal.rank < x.rank
    band = Band(*Band.limits(k, is_single), align, *matrix_sizes(x))
    return band.unpack(diagonal, p.dims(x, 0, -2), x, band.check())


def matrix_diag_v3(
    diagonal: Value, k: Value, num_rows: Value, num_cols: Value, padding_value: Value, *, align: str
) -> Value:
    low, high, is_single = Band.limits(k)
    rows, columns = p.as_size(scalar(num_rows, "num_rows")), p.as_size(scalar(num_cols, "num_cols"))
    least_rows, least_columns = p.dim(diagonal, -1) - p.minimum(high, 0), p.dim(diagonal, -1) + p.maximum(low, 0)
    # A size of -1 is the least that will do, and two of them give a square.
    no_rows, no_columns, side = p.equal(rows, -1), p.equal(columns, -1), p.maximum(least_rows, least_columns)
    rows = p.where(no_rows, p.where(no_columns, side, least_rows), rows)
    columns = p.where(no_columns, p.where(no_rows, side, least_columns), columns)
    band = Band(low, high, is_single, align, rows, columns)
    batch = p.dims(diagonal, 0, -1 if is_single else -2)
    return band.unpack(diagonal, batch, scalar(padding_value, "padding_value"), p.passed())


def matrix_set_diag_v2(x: Value, diagonal: Value, k: Value) -> Value:
    return matrix_set_diag_v3(x, diagonal, k, align="LEFT_LEFT")


def matrix_diag_v2(diagonal: Value, k: Value, num_rows: Value, num_cols: Value, padding_value: Value) -> Value:
    return matrix_diag_v3(diagonal, k, num_rows, num_cols, padding_value, align="LEFT_LEFT")


def matrix_set_diag(x: Value, diagonal: Value) -> Value:
    return matrix_set_diag_v2(x, diagonal, p.as_size(0))


def matrix_diag(diagonal: Value) -> Value:
    return matrix_diag_v2(diagonal, p.as_size(0), p.as_size(-1), p.as_size(-1), p.zero(diagonal.dtype))
