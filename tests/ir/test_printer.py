from graphferry.ir import primitives as p
from graphferry.ir.builder import parameter
from graphferry.ir.dtypes import BOOL, FLOAT32, INT32
from graphferry.ir.printer import format_graph


def test_a_line_for_each_node_with_its_facts(scope):
    table, ids = parameter(FLOAT32, [None, 4]), parameter(INT32, [3])
    with p.originating("look\x1bup"):
        rows = p.gather(table, p.checked_indices(ids, 5))
    assert format_graph(scope.finish([table, ids], [rows])).splitlines() == [
        "graph(%0: float32[s0,4], %1: int32[3]):",
        "  %2: bool[] <- in_range(%1, 5:int64)  # look\\x1bup",
        "  %3: int32[] <- enforce(%2, cause='an index is not in [0, 5)')  # look\\x1bup",
        "  %4: int32[3] in 0..4 <- after(%1, %3, replaceable=True)  # look\\x1bup",
        "  %5: float32[3,4] <- gather(%0, %4, axis=0, batch_dims=0)  # look\\x1bup",
        "  return %5",
    ]


def test_subgraphs_are_indented(scope):
    flag, x = parameter(BOOL, []), parameter(FLOAT32, [])
    text = format_graph(scope.finish([flag, x], p.cond(flag, lambda: [-x], lambda: [x])))
    assert "\n    then():\n      %3: float32[] <- neg(%1)\n      return %3\n    otherwise():\n      return %1\n" in text
