"""Branches, loops, tables, variables and recurrent ops."""

import numpy as np
import pytest
from common.gates import nightly
from common.lite_files import LEFT_OUT, LiteFile, options

pytestmark = pytest.mark.grid(shapes="static")


def test_a_branch_inside_a_loop(check, rng):
    main = LiteFile()
    condition, body, halve, negate = (main.subgraph() for _ in range(4))
    (count, x), (i, _), (j, y) = (
        (each.input("count", "int32", ()), each.input("x", "float32", (3,))) for each in (main, condition, body)
    )
    condition.returns(condition.op("GREATER", [i, condition.constant(0)], condition.tensor("bool")))
    halve.returns(halve.op("MUL", [halve.input("x", "float32", (3,)), halve.constant(0.5)]))
    negate.returns(negate.op("NEG", [negate.input("x", "float32", (3,))]))
    is_early = body.op("GREATER", [j, body.constant(2)], body.tensor("bool"))
    branches = options("If", thenSubgraphIndex=halve.position, elseSubgraphIndex=negate.position)
    y = body.op("IF", [is_early, y], None, branches)
    body.returns(body.op("SUB", [j, body.constant(1)], body.tensor("int32")), y)
    loop = options("While", condSubgraphIndex=condition.position, bodySubgraphIndex=body.position)
    _, result = main.op("WHILE", [count, x], [main.tensor("int32"), main.tensor()], loop)
    check.model(main.returns(result).contents(), *({"count": n, "x": rng.tensor((3,))} for n in (0, 1, 5)))


def test_a_composite(check, rng):
    main = LiteFile()
    inner = main.subgraph()
    inner.returns(inner.op("TANH", [inner.input("x", "float32", (3,))]))
    call = options("StableHLOComposite", name="some.name", decompositionSubgraphIndex=1, compositeAttributes=[0])
    y = main.op("STABLEHLO_COMPOSITE", [main.input("x", "float32", (3,))], None, call)
    check.model(main.returns(y).contents(), {"x": rng.tensor((3,))})


@pytest.mark.nightly(target="openvino")
def test_a_table_and_a_variable_that_are_filled_once(check):
    main = LiteFile()
    setup = main.subgraph()
    table, variable = options("Hashtable", tableId=7, keyDtype=5, valueDtype=4), options("VarHandle", sharedName="v")
    handle = setup.op("HASHTABLE", [], setup.tensor("resource", (1,)), table)
    contents = setup.constant(np.array([b"a", b"bc"], object)), setup.constant(np.int64([10, 20]))
    setup.op("HASHTABLE_IMPORT", [handle, *contents], [])
    setup.op(
        "ASSIGN_VARIABLE", [setup.op("VAR_HANDLE", [], setup.tensor("resource"), variable), setup.constant(2.5)], []
    )
    main.op("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=1))
    handle = main.op("HASHTABLE", [], main.tensor("resource", (1,)), table)
    keys, default = main.input("keys", "object", (3,)), main.constant(np.int64([-1]))
    found = main.op("HASHTABLE_FIND", [handle, keys, default], main.tensor("int64"))
    size = main.op("HASHTABLE_SIZE", [handle], main.tensor("int64"))
    value = main.op("READ_VARIABLE", [main.op("VAR_HANDLE", [], main.tensor("resource"), variable)])
    check.model(main.returns(found, size, value).contents(), {"keys": ["bc", "x", "a"]})


def matrix(file, rng, shape, *, in_int8):
    if in_int8:
        return file.constant(rng.integers(-127, 128, shape).astype(np.int8), (0.005, 0))
    return file.constant(rng.tensor(shape, low=-0.6, high=0.6))


@pytest.mark.nightly(target="openvino")
@pytest.mark.parametrize(
    "extras",
    ["", *map(nightly, ["time_major", "coupled peepholes", "projection", "norm peepholes", "int8", "int8 asymmetric"])],
)
def test_lstm(check, rng, extras):
    file, units, width, batch = LiteFile(), 5, 3 if "projection" in extras else 5, 6 if "time_major" in extras else 2

    def each_gate(make, gates=(0, 1, 2, 3), *, present=True):
        return [make() if present and (gate or "coupled" not in extras) else LEFT_OUT for gate in gates]

    def weights(*shape):
        return lambda: matrix(file, rng, shape, in_int8="int8" in extras and len(shape) == 2)

    inputs = [file.input("x", "float32", (2, 6, 4)), *each_gate(weights(units, 4)), *each_gate(weights(units, width))]
    inputs += [*each_gate(weights(units), (0, 1, 3), present="peepholes" in extras), *each_gate(weights(units))]
    inputs += [weights(width, units)(), weights(width)()] if "projection" in extras else [LEFT_OUT] * 2
    inputs += [file.tensor(shape=(batch, size), isVariable=True) for size in (width, units)]
    inputs += each_gate(weights(units), present="norm" in extras)
    settings = options("UnidirectionalSequenceLSTM", fusedActivationFunction=4, cellClip=0.8, projClip=0.3)
    settings.timeMajor, settings.asymmetricQuantizeInputs = "time_major" in extras, "asymmetric" in extras
    file.returns(file.op("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, None, settings))
    check.model(file.contents(), {"x": rng.tensor((2, 6, 4))}, {"x": rng.tensor((2, 6, 4))})


@pytest.mark.parametrize("in_int8", [False, nightly(True)])
def test_rnn(check, rng, in_int8):
    file = LiteFile()
    inputs = [file.input("x", "float32", (2, 6, 4)), *(matrix(file, rng, (5, n), in_int8=in_int8) for n in (4, 5))]
    inputs += [file.constant(rng.tensor((5,))), file.tensor(shape=(2, 5), isVariable=True)]
    y = file.op("UNIDIRECTIONAL_SEQUENCE_RNN", inputs, None, options("SequenceRNN", fusedActivationFunction=4))
    check.model(file.returns(y).contents(), {"x": rng.tensor((2, 6, 4))})
