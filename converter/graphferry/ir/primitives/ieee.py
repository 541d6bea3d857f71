"""Float32 arithmetic that is rounded as IEEE 754 says, for results whose last bit matters.

A runtime may take liberties with `mul` and `div`: multiply by a reciprocal, or fuse a product with a sum.
"""

from __future__ import annotations

import numpy as np

from graphferry.ir.primitives.elementwise import binary

mul = binary("strict_mul", np.multiply)
div = binary("strict_div", np.divide)
