"""Decoding of connectionist temporal classification."""

from __future__ import annotations

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT64
from graphferry.oplib.patches import first_maximum
from graphferry.oplib.ranks import ranked, shaped


@translates("CTCGreedyDecoder")
def greedy_decoder(logits: Value, lengths: Value, *, merge_repeated: bool, blank_index: int) -> list[Value]:
    logits = ranked(logits, 3, "the logits")
    steps, batch, classes = (p.dim(logits, axis) for axis in range(3))
    lengths = p.as_size(shaped(lengths, [batch], "sequence_length"))
    blank = p.wrap_negative(p.as_size(blank_index), classes)
    p.check(p.shape_of(logits) > 0, "the logits are empty")
    p.check(lengths <= steps, "a sequence is longer than the logits")
    p.check((blank >= 0) & (blank < classes), "blank_index is not among the classes")
    best, labels = (p.transpose(each, perm=[1, 0]) for each in first_maximum(logits, 2))
    running = p.arange(steps) < p.unsqueeze(lengths, axes=[1])
    kept = running & p.not_equal(labels, blank)
    if merge_repeated:
        before = p.concat(p.full([batch, 1], -1, INT64), labels, axis=1)
        kept &= p.not_equal(labels, p.reshape_like(p.slice_(before, [0], [-1], axes=[1]), labels))
    counts, found = p.cumsum(p.as_size(kept), axis=1), p.nonzero(p.flatten(kept))
    indices = p.stack([found // p.maximum(steps, 1), p.gather(p.flatten(counts), found) - 1], 1)
    cost = -p.reduce(p.where(running, best, 0), kind="sum", axes=[1], keepdims=True)
    return [indices, p.gather(p.flatten(labels), found), p.vector([batch, p.largest(counts, 0)]), cost]
