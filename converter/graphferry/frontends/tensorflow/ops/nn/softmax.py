"""Softmax and its cross-entropies."""

from __future__ import annotations

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives import reductions
from graphferry.ir.primitives.functions import exp
from graphferry.support.errors import InvalidGraphError


@translates("Softmax", "LogSoftmax")
def softmax(x: Value, *, node: SourceNode) -> Value:
    if x.shape == ():
        raise InvalidGraphError(f"{node.op} needs at least one dimension, but is given a scalar.")
    return reductions.softmax(x) if node.op == "Softmax" else reductions.log_softmax(x)


@translates("SoftmaxCrossEntropyWithLogits")
def cross_entropy(logits: Value, labels: Value) -> list[Value]:
    """The loss of each row, and its gradient."""
    if logits.shape is None or logits.shape != labels.shape:
        logits = p.broadcast_to(logits, p.shape_of(logits + labels))
    p.check(p.equal(p.rank(logits), 2), "logits and labels do not broadcast to a matrix")
    losses = p.reduce(-reductions.log_softmax(logits) * labels, kind="sum", axes=[-1])
    return [losses, exp(reductions.log_softmax(logits)) - labels]


@translates("SparseSoftmaxCrossEntropyWithLogits", takes={"labels": Role.INDEX})
def sparse_cross_entropy(logits: Value, labels: Value) -> list[Value]:
    """The loss of each row, and its gradient."""
    p.check_shape(p.dims(logits, 0, -1), p.shape_of(labels), "there is not one label for each row of logits")
    p.check(p.equal(p.rank(logits), 2), "the logits are not a matrix")
    classes = p.dim(logits, -1)
    p.check(classes > 0, "the logits have no classes")
    labels = p.checked_indices(p.flatten(labels), classes, "a label")
    hits = p.equal(p.unsqueeze(p.as_size(labels), axes=[1]), p.arange(classes))
    losses = p.reduce(p.where(hits, -reductions.log_softmax(logits), 0), kind="sum", axes=[-1])
    return [losses, exp(reductions.log_softmax(logits)) - p.cast(hits, logits.dtype)]
