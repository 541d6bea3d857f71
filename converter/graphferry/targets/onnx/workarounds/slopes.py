"""PRelu turns an infinity into NaN. Its kernel also takes several times as long as the steps that it stands for.

Needed for: onnxruntime 1.17 to 1.23
Test: layer_tests/passes/test_prelu_near_misses.py
"""

from __future__ import annotations

import math

from graphferry.ir import Value
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives.prelu import prelu
from graphferry.targets.common.workarounds import works_around


@works_around(prelu)
def by_halves(x: Value, slopes: Value) -> Value:
    return f.relu(x) + f.clamp(x, low=-math.inf, high=0.0) * slopes
