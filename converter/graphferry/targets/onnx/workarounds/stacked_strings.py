"""A Loop moves the strings that it stacks. If they are a view of another tensor, that one is left empty.

Needed for: onnxruntime 1.32
Test: tests/runtime_faults/test_control.py::test_onnxruntime_empties_the_strings_that_a_loop_stacks
"""

from __future__ import annotations

from graphferry.ir import Graph, Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import as_written, building
from graphferry.ir.dtypes import INT32, STRING
from graphferry.targets.common.effects import tie
from graphferry.targets.common.workarounds import works_around


@works_around(p.while_)
def copied(control: Value, *inputs: Value, body: Graph, token: int | None) -> list[Value] | None:
    iteration, *state = body.parameters
    carried, rows = body.results[: 1 + len(state)], body.results[1 + len(state) :]
    if all(row.dtype != STRING for row in rows):
        return None
    with building(body.scope) as scope, as_written():
        zero = p.cast(iteration - iteration, INT32)
        body = scope.finish(body.parameters, [*carried, *(tie(x, zero) if x.dtype == STRING else x for x in rows)])
    with as_written():
        return p.while_(control, *inputs[: len(state)], body=body, token=token)
