"""Convert a program, run its requests through one loaded model, and find what breaks "exact or loud"."""

import os
import re
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import tensorflow as tf

from graphferry.support.errors import ConversionError, Crash, GraphferryError, RunError
from graphferry.support.isolation import Worker
from graphferry.support.options import SaveOptions, SourceOptions
from graphferry.targets import TARGETS
from graphferry.testing.converting import convert_for_test
from graphferry.verification.compare.arrays import compare
from graphferry.verification.execution import execute

from .oracle import expectations
from .private_ops import graph_def_of, ops
from .stand_ins import StandingIn

HANG_AFTER = 60
_RUNTIMES = Worker()

# The ways in which docs/exactness.md lets a model fail although TensorFlow has an answer.
_DOCUMENTED = {
    "onnx": [
        "a NaN is among the values to rank",
        "an overlap is not finite",
        "the bits of a NaN cannot be read",
        "of complex numbers is not supported",
        "known only at run time, and this op needs it at conversion",
        "the image has no rows, columns or channels",
        "the filter must have . dimensions, none of them 0",
        "a -1 beside a size of 0",
        "NaN, infinity or a number past 1e15 enters a convolution",
    ],
}
_DOCUMENTED["openvino"] = [
    *_DOCUMENTED["onnx"],
    "(--check-output|in a branch or loop OpenVINO) needs the rank",
    "a float remainder has a quotient past 2",
    r"a 64-bit value is divided by a number that is not in \[1",
    "the float64 output .* is infinite",
    "OpenVINO cannot compute '.*' on strings",
]
# These hold only where a value really is past 32 bits, or comes from a split port.
_TOO_WIDE = "OpenVINO computes in 32 bits|past 32 bits|uint32"


@dataclass(frozen=True)
class Failure:
    target: str
    kind: str
    detail: str
    request: int | None = None  # the position of the first that fails


def _is_documented(error, target, is_wide):
    patterns = _DOCUMENTED[target] + [_TOO_WIDE] * (is_wide and target == "openvino")
    return isinstance(error, ConversionError | RunError) and re.search("|".join(patterns), str(error), re.DOTALL)


def _judge_request(target, result, expected, tally):
    """The kind of failure and its detail, if there is one."""
    if expected.outputs is None:
        tally["errors compared"] += 1
        return None if isinstance(result, RunError) else ("no error", f"TensorFlow raises: {expected.error}")
    if isinstance(result, GraphferryError):
        tally["documented errors"] += 1
        return None if _is_documented(result, target, expected.is_wide) else ("needless error", str(result))
    for port, want in expected.outputs.items():
        tally["outputs compared"] += 1
        if not (comparison := compare(result[port], want, expected.tolerance(port, target))).ok:
            return "wrong answer", f"{port}: {comparison.detail}"
    return None


def _set_audit(is_on):
    os.environ["GRAPHFERRY_AUDIT_INDICES"] = "1" if is_on else ""


def _needs_an_open_rank(error, program):
    """One that TensorFlow does not know either."""
    if "this op needs the rank of its input" not in str(error):
        return False
    return any(isinstance(x, tf.Tensor) and x.shape.rank is None for x in program.build()[1].values())


def _judge_target(target, program, graph, split, expected, tally):
    file = graph.with_name(f"model{TARGETS[target].suffix}")
    requests, stage = [each.request for each in expected.values()], "refused"
    try:
        reading = SourceOptions(outputs=program.output_ports, skip_pass=program.skip_pass)
        writing = SaveOptions(split64=split, check_output=program.check_output)
        # The audit's checks would stand in the way of optimisations.
        _RUNTIMES.call(_set_audit, program.skip_pass == "all")
        _RUNTIMES.call(convert_for_test, graph, file, reading, writing, timeout=HANG_AFTER)
        stage = "does not load"
        # OpenVINO may compile again after each request that fails.
        results = _RUNTIMES.call(execute, file, "CPU", requests, timeout=HANG_AFTER + 10 * len(requests)).results
    except (Crash, RuntimeError) as error:
        return Failure(target, "crash", str(error)[-1500:])
    except GraphferryError as error:
        if split and _is_documented(error, target, True):
            return _judge_target(target, program, graph, [], expected, tally)
        is_invalid = all(each.outputs is None for each in expected.values())
        is_wide = any(each.is_wide for each in expected.values())
        is_documented = _is_documented(error, target, is_wide) or _needs_an_open_rank(error, program)
        if (is_invalid and isinstance(error, ConversionError)) or is_documented:
            tally["documented refusals"] += 1
            return None
        # A kind of its own, so that shrinking does not turn a valid program into an invalid one.
        return Failure(target, f"{stage} (invalid graph)" if is_invalid else stage, str(error))
    for (position, each), result in zip(expected.items(), results, strict=True):
        if verdict := _judge_request(target, result, each, tally):
            return Failure(target, *verdict, position)
    return None


def _runnable(program, path):
    """The file that TensorFlow runs for the one at `path`."""
    if program.has_stand_ins:
        path = path.with_name("reference.pb")
        path.write_bytes(program.build(StandingIn(ops))[0].as_graph_def().SerializeToString())
    return path


def judge(program, built, targets):
    """The first failure on each target, and counts of what was compared."""
    graph, tensors = built
    with tempfile.TemporaryDirectory(prefix="graphferry-") as folder:
        path = Path(folder, "graph.pb")
        path.write_bytes(graph_def_of(graph).SerializeToString())
        expected = expectations(program, tensors, _runnable(program, path))
        answers = [each.outputs for each in expected.values() if each.outputs is not None]
        tally = Counter(
            {
                "requests": len(program.requests),
                "undefined requests": len(program.requests) - len(expected),
                "ill-conditioned outputs": sum(len(program.outputs) - len(outputs) for outputs in answers),
            }
        )
        failures = []
        for target in targets if expected else ():
            split = [] if TARGETS[target].has_64_bits else program.split_ports(tensors)
            failures.append(_judge_target(target, program, path, split, expected, tally))
    return [failure for failure in failures if failure], tally
