"""Sizes whose open terms cancel."""

import pytest

from graphferry.ir import Symbol, shapes
from graphferry.ir import primitives as p
from graphferry.ir.builder import parameter
from graphferry.ir.dtypes import FLOAT32, INT32
from graphferry.ir.linear import known_numbers


@pytest.mark.parametrize(
    ("formula", "modulus", "expected"),
    [
        (lambda a, b: (a - 1) * 2 + 5 - a * 2, None, [3]),
        (lambda a, b: (a + 1) * (b + 1) - a * b - a - b, None, [1]),
        (lambda a, b: a % 3 - a % 3, None, [0]),
        (lambda a, b: a + (4 - a % 4) % 4, 4, [0]),
        (lambda a, b: a * 6 + 5, 3, [2]),
        (lambda a, b: a - b, None, None),
        (lambda a, b: a - a % 4, None, None),
        (lambda a, b: a + (4 - a % 4) % 4, 8, None),
        (lambda a, b: a // 2 * 2 - a, None, None),
    ],
)
def test_known_numbers(scope, formula, modulus, expected):
    sizes = p.cast(p.shape_of(parameter(FLOAT32, [None, None])), INT32)
    assert known_numbers(p.vector([formula(p.gather(sizes, 0), p.gather(sizes, 1))]), modulus) == expected


def test_counts_of_counts():
    size, steps = Symbol(), [(2, 1), (-1, 2), (3, 1), (-2, 3)]
    count = size
    for offset, stride in steps:
        count = shapes.counted(count, offset, stride)
    root, total_offset, total_stride = shapes.as_count(count)
    assert root is size
    for number in range(40):
        expected = number
        for offset, stride in steps:
            expected = (expected + offset) // stride
        assert (number + total_offset) // total_stride == expected
    assert shapes.counted(shapes.counted(size, 2), -2) is size
