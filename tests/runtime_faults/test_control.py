"""Faults in branches, loops, recurrent layers and suppression. When one of these fails, its workaround can go."""

import time

import numpy as np
import onnxruntime as ort
import openvino as ov
import openvino.opset13 as ops
import pytest
from onnx import TensorProto, helper, numpy_helper

pytestmark = pytest.mark.nightly


def compiled(outputs, parameters):
    model = ov.Model([ops.result(output) for output in outputs], parameters)
    return ov.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})


def vectors(count):
    return [ops.parameter([-1], np.float32) for _ in range(count)]


def loop(step, variables, captures=0):
    """A model of the trip count, the variables and the captures. What `step` returns beyond them is stacked."""
    iterations, outer, inner = ops.parameter([], np.int32), vectors(variables + captures), vectors(variables + captures)
    results = [ops.result(value) for value in (ops.constant(True), *step(*inner))]
    node = ov.op.loop(iterations.output(0), ops.constant(True).output(0))
    node.set_function(ov.Model(results, inner))
    node.set_special_body_ports([-1, 0])
    following = [result.output(0) for result in results[1:]]
    for position, (parameter, first) in enumerate(zip(inner, outer, strict=True)):
        if position < variables:
            node.set_merged_input(parameter, first.output(0), following[position])
        else:
            node.set_invariant_input(parameter, first.output(0))
    outputs = [node.get_iter_value(result, -1) for result in following[:variables]]
    outputs += [node.get_concatenated_slices(result, 0, 1, 1, -1, 0) for result in following[variables:]]
    node.validate_and_infer_types()
    return compiled(outputs, [iterations, *outer])


def test_openvino_resizes_the_result_of_an_if_before_it_is_read():
    flag, (x,) = ops.parameter([], ov.Type.boolean), vectors(1)
    node = ov.op.if_op(flag.output(0))
    bodies = [ov.Model([ops.result(ops.negative(v)), ops.result(ops.abs(v))], [v]) for v in vectors(2)]
    node.set_then_body(bodies[0])
    node.set_else_body(bodies[1])
    node.set_input(x.output(0), *(body.get_parameters()[0] for body in bodies))
    both = [node.set_output(*pair) for pair in zip(*(body.get_results() for body in bodies), strict=True)]
    joined = ops.concat(both, 0)
    model = compiled([ops.negative(ops.concat([ops.negative(joined), joined], 0))], [flag, x])
    feeds = [np.arange(1, 4**size, dtype=np.float32) for size in range(1, 7)]
    assert not all(np.array_equal(model([np.array(True), v])[0], np.concatenate([-v, v, v, -v])) for v in feeds)


def test_openvino_loses_one_of_two_variables_that_trade_places():
    first, second = loop(lambda a, b: (b, a), 2)([np.int32(2), np.float32([1]), np.float32([2])]).values()
    assert first == second


def test_openvino_returns_an_earlier_run_from_a_loop_without_an_iteration():
    model = loop(lambda a: (ops.negative(a), ops.unsqueeze(a, np.int32([0]))), 1)
    model([np.int32(3), np.float32([1, 2])])
    assert model([np.int32(0), np.float32([1, 2])])[1].shape == (3, 2)


def test_openvino_cannot_compile_a_loop_that_hands_on_a_capture():
    with pytest.raises(RuntimeError, match="EliminateLoopInputsOutputs"):
        loop(lambda a, b, captured: (captured, ops.add(a, b)), 2, captures=1)


def test_openvino_suppresses_an_overlap_that_equals_the_threshold():
    boxes, scores = ops.parameter([1, 2, 4], np.float32), ops.parameter([1, 1, 2], np.float32)
    node = ops.non_max_suppression(boxes, scores, np.int32(2), np.float32(0.5), np.float32(0))
    feeds = [np.float32([[[0, 0, 1, 1], [0, 0, 1, 0.5]]]), np.float32([[[0.9, 0.8]]])]
    assert compiled([node.output(2)], [boxes, scores])(feeds)[0] == 1


def test_onnxruntime_turns_nan_into_a_number_in_an_lstm():
    shapes = {"w": (1, 20, 3), "r": (1, 20, 5), "b": (1, 40)}
    weights = [numpy_helper.from_array(np.ones(shape, np.float32), name) for name, shape in shapes.items()]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "xy")
    graph = helper.make_graph([helper.make_node("LSTM", ["x", *shapes], ["y"], hidden_size=5)], "g", [x], [y], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
    (result,) = ort.InferenceSession(model.SerializeToString()).run(None, {"x": np.full((1, 1, 3), np.nan, np.float32)})
    assert not np.isnan(result).any()


@pytest.mark.nightly
def test_openvino_loads_twice_as_slowly_for_each_nested_if():
    def nest(x, levels):
        if not levels:
            return ops.negative(x).output(0)
        arms = [ops.parameter([], np.float32) for _ in range(2)]
        bodies = [ov.Model([nest(arms[0].output(0), levels - 1)], arms[:1]), ov.Model([nest(arms[1], 0)], arms[1:])]
        node = ov.op.if_op(ops.less(x, np.float32(levels)).output(0))
        node.set_then_body(bodies[0])
        node.set_else_body(bodies[1])
        node.set_input(x, *arms)
        result = node.set_output(*(body.get_results()[0] for body in bodies))
        node.validate_and_infer_types()
        return result

    def seconds(levels):
        x, start = ops.parameter([], np.float32), time.process_time()
        compiled([nest(x.output(0), levels)], [x])
        return time.process_time() - start

    assert seconds(17) > 4 * seconds(13)


def test_openvino_writes_over_what_a_loop_has_captured():
    (count, first), (iteration, captured) = ([ops.parameter([], t) for t in (np.int32, np.float32)] for _ in range(2))
    row = ops.result(ops.unsqueeze(ops.add(captured, ops.gather(np.float32([0, 1, 2, 3]), iteration, 0)), [0]))
    node = ov.op.loop(count.output(0), ops.constant(True).output(0))
    node.set_function(ov.Model([ops.result(ops.constant(True)), row], [iteration, captured]))
    node.set_special_body_ports([0, 0])
    node.set_invariant_input(captured, first.output(0))
    rows = node.get_concatenated_slices(row.output(0), 0, 1, 1, -1, 0)
    node.validate_and_infer_types()
    assert compiled([rows], [count, first])([np.int32(4), np.float32(10)])[0].tolist() != [10, 11, 12, 13]


def test_onnxruntime_empties_the_strings_that_a_loop_stacks():
    def port(name, dtype):
        return helper.make_tensor_value_info(name, dtype, None)

    nodes = [helper.make_node("Identity", ["going"], ["again"]), helper.make_node("Identity", ["x"], ["row"])]
    inputs = [port("i", TensorProto.INT64), port("going", TensorProto.BOOL)]
    body = helper.make_graph(nodes, "body", inputs, [port("again", TensorProto.BOOL), port("row", TensorProto.STRING)])
    for each in body.input:
        each.type.tensor_type.shape.SetInParent()
    node = helper.make_node("Loop", ["count", "always"], ["y"], body=body)
    constants = [numpy_helper.from_array(np.array(2), "count"), numpy_helper.from_array(np.array(True), "always")]
    graph = helper.make_graph([node], "g", [port("x", TensorProto.STRING)], [port("y", TensorProto.STRING)], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    [y] = ort.InferenceSession(model.SerializeToString()).run(None, {"x": np.array(["ferry"], object)})
    assert y.tolist() == [["ferry"], [""]]


def test_openvino_wipes_a_tensor_before_a_branch_that_is_dynamic_only_inside():
    def body(step):
        values = ops.parameter([3], np.float32)
        return values, ov.Model([ops.result(step(values))], [values])

    first, counts = body(lambda values: ops.reduce_sum(ops.convert(ops.non_zero(values), "f32"), [0, 1]))
    second, sums = body(lambda values: ops.reduce_sum(values, [0]))
    x, z = vectors(2)
    total = ops.reduce_sum(ops.cum_sum(ops.broadcast(np.float32(1), ops.shape_of(x)), 0), [0])
    node = ov.op.if_op(ops.greater(total, np.float32(0)).output(0))
    node.set_then_body(counts)
    node.set_else_body(sums)
    node.set_input(ops.multiply(total, np.float32([1, 2, 3])).output(0), first, second)
    scale = node.set_output(counts.get_results()[0], sums.get_results()[0])
    node.validate_and_infer_types()
    run = compiled([total, ops.reduce_sum(ops.cum_sum(ops.cum_sum(ops.multiply(z, scale), 0), 0), [0])], [x, z])
    inputs = [np.ones(20, "float32"), np.ones(20000, "float32")]
    assert [float(run(inputs)[0]) == 210 for _ in range(2)] == [False, True]
