"""Make a failing program as small as it can be while it fails in the same way."""

import re
from dataclasses import replace

import numpy as np
import tensorflow as tf

from .judge import judge
from .private_ops import ops
from .program import Placeholder
from .rounding import run_eagerly
from .stand_ins import StandingIn
from .undefined import Undefined

MOST_TRIALS = 80


def _is_data(value):
    return isinstance(value, tf.Tensor) and value.dtype not in (tf.variant, tf.resource)


def _fewer_requests(program, tensors, failure):
    requests = program.requests
    if len(requests) > 1:
        last = len(requests) - 1 if failure.request is None else failure.request
        yield replace(program, requests=requests[last : last + 1])
        for position in range(len(requests)):
            yield replace(program, requests=requests[:position] + requests[position + 1 :])


def _fewer_outputs(program, tensors, failure):
    """The earliest value that shows the failure by itself; else, one output less."""
    for statement in program.statements:
        for name in statement.targets:
            if name.startswith("v") and _is_data(tensors[name]) and program.outputs != (name,):
                yield replace(program, outputs=(name,))
    for name in program.outputs if len(program.outputs) > 2 else ():
        yield replace(program, outputs=tuple(other for other in program.outputs if other != name))


def _without(program, name, substitute):
    def rewritten(statement):
        return replace(statement, expression=re.sub(rf"\b{name}\b", substitute, statement.expression))

    return replace(program, statements=tuple(map(rewritten, program.statements)))


def _fewer_statements(program, tensors, failure):
    """Feed a computed value instead, or skip the op that computes it."""
    traces = [run_eagerly(program, request).values for request in program.requests]
    used = {name for statement in program.statements for name in statement.operands}
    for statement in reversed(program.statements):
        for name in statement.targets:
            tensor = tensors[name]
            if name.startswith("c") or name not in used or not _is_data(tensor) or tensor.shape.rank is None:
                continue
            if all(name in trace for trace in traces):
                port = Placeholder(f"x{name[1:]}", tensor.dtype.name, tuple(tensor.shape))
                dtype = tensor.dtype.as_numpy_dtype
                fed = zip(program.requests, traces, strict=True)
                requests = tuple(request | {port.name: np.array(trace[name].numpy(), dtype)} for request, trace in fed)
                if port not in program.inputs:
                    yield replace(_without(program, name, port.name), inputs=(*program.inputs, port), requests=requests)
            # An integer may be a size, and one that has skipped its modulo could use up the memory.
            for operand in statement.operands[:1] if not tensor.dtype.is_integer else ():
                if tensors[operand].dtype == tensor.dtype:
                    yield _without(program, name, operand)


def _less_data(program, tensors, failure):
    if program.split64:
        yield replace(program, split64=False)
    if len(program.requests) > 1:
        return
    [request] = program.requests
    open_axes = {(p.name, axis) for p in program.inputs for axis, size in enumerate(p.shape) if size is None}
    # Axes of one size are cut together, as they probably have to match.
    for size in sorted({size for data in request.values() for size in data.shape if size > 2}, reverse=True):
        for kept in (range(2), range(size - 2, size)):
            smaller, inputs = dict(request), []
            for port in program.inputs:
                shape = list(port.shape)
                for axis in np.flatnonzero(np.array(request[port.name].shape) == size):
                    smaller[port.name] = smaller[port.name].take(kept, axis)
                    shape[axis] = None if (port.name, axis) in open_axes else len(kept)
                inputs.append(replace(port, shape=tuple(shape)))
            yield replace(program, inputs=tuple(inputs), requests=(smaller,))


def shrink(program, failure, judge=judge):
    """The smallest program found, and its failure."""
    tensors, trials = program.build()[1], 0

    def improved(step):
        nonlocal program, tensors, failure, trials
        for candidate in step(program, tensors, failure):
            trials, candidate = trials + 1, candidate.pruned()
            if trials > MOST_TRIALS:
                return False
            try:
                built = candidate.build()
                if candidate.has_stand_ins:
                    candidate.build(StandingIn(ops))  # a stand-in may have stricter shape rules than its op
            except (ValueError, TypeError):
                continue
            failures = judge(candidate, built, [failure.target])[0]
            if failures and failures[0].kind == failure.kind:
                program, tensors, failure = candidate, built[1], failures[0]
                return True
        return False

    for step in (_fewer_requests, _fewer_outputs, _fewer_statements, _less_data):
        try:
            while improved(step):
                pass
        except Undefined:
            continue
    return program, failure
