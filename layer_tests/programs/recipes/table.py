"""What a recipe is, and the sets of types that recipes take."""

from collections.abc import Callable
from dataclasses import dataclass

# A type is as likely as it is frequent in its list.
FLOAT32 = ["float32"]
FLOATS = FLOAT32 * 10 + ["float16", "float64"]
INDEX_TYPES = ["int32", "int64"]
INTEGERS = INDEX_TYPES * 6 + ["int8", "uint8", "int16", "uint16", "uint32", "uint64"]
COMPLEX = ["complex64"] * 3 + ["complex128"]
BOOL = ["bool"]
REALS = FLOATS * 2 + INTEGERS
NUMBERS = REALS + COMPLEX[1:]
ANY = NUMBERS + BOOL * 3 + ["string"] * 2
SUMMABLE = FLOATS + INDEX_TYPES * 2


@dataclass(frozen=True)
class Recipe:
    """`build(g, x)` adds one of `ops` to the `Draft` g, and returns what later ops may use.

    `x` has one of `types`, and a rank in `ranks`. Operands that TensorFlow rejects are drawn again.
    """

    ops: str
    types: list
    ranks: tuple[int, int]
    build: Callable
    weight: float = 1
    nests: bool = True  # whether it may stand in a branch or a loop


ANY_RANK, ARRAY, MATRICES = (0, 6), (1, 5), (2, 4)
VECTOR, MATRIX, IMAGE, VOLUME = (1, 1), (2, 2), (4, 4), (5, 5)
