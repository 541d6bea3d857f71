"""Ops that TensorFlow does not run in a program, each with the plain ops that it runs in their place.

The fused ones have only oneDNN's kernels, the old batch normalisation runs only in a graph of version 8 or earlier, and
a graph that updates a frozen variable does not load. The graph that is converted holds the op itself.
"""

from functools import partial


def _activated(ops, x, activations):
    for op in activations:
        x = getattr(ops, op)(features=x)
    return x


def _fused_convolution(op, ops, *, args, fused_ops, **settings):
    return _activated(ops, ops.BiasAdd(value=getattr(ops, op)(**settings), bias=args[0]), fused_ops[1:])


def _fused_batch_norm(ops, *, side_input, activation_mode, **settings):
    result = ops.FusedBatchNormV3(**settings)[0]
    return [_activated(ops, result, [] if activation_mode == "Identity" else [activation_mode])]


def _global_batch_norm(ops, *, t, m, v, beta, gamma, variance_epsilon, scale_after_normalization):
    scale = gamma if scale_after_normalization else ops.OnesLike(x=gamma)  # it stays an input of the graph
    settings = {"epsilon": variance_epsilon, "is_training": False}
    return ops.FusedBatchNormV3(x=t, scale=scale, offset=beta, mean=m, variance=v, **settings)[0]


STAND_INS = {
    "_FusedConv3D": partial(_fused_convolution, "Conv3D"),
    "_FusedDepthwiseConv2dNative": partial(_fused_convolution, "DepthwiseConv2dNative"),
    "_FusedBatchNormEx": _fused_batch_norm,
    "BatchNormWithGlobalNormalization": _global_batch_norm,
    "AssignAdd": lambda ops, *, ref, value: ops.Add(x=ref, y=value),
    "AssignSub": lambda ops, *, ref, value: ops.Sub(x=ref, y=value),
}


class StandingIn:
    """`ops`, but for those that have a stand-in."""

    def __init__(self, ops):
        self._ops = ops

    def __getattr__(self, op):
        return partial(STAND_INS[op], self._ops) if op in STAND_INS else getattr(self._ops, op)
