"""The ops into which TensorFlow's own tools fuse others: Grappler, and those that prepare a graph for inference."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.ops.linalg.products import bias_add, mat_mul
from graphferry.frontends.tensorflow.ops.nn.convolution import convolution, depthwise_convolution
from graphferry.frontends.tensorflow.ops.nn.normalization import fused_batch_norm
from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.composites.formulas import gelu
from graphferry.ir.primitives import functions as f
from graphferry.oplib.padding import mirror_pad
from graphferry.oplib.precision import widened
from graphferry.oplib.ranks import ranked, shaped, shaped_like
from graphferry.oplib.resize import linear, resize
from graphferry.support.errors import ConversionError, InvalidGraphError

_ACTIVATIONS: dict[str, Callable[[Value], Value]] = {
    "Identity": lambda x: x,
    "Relu": lambda x: f.relu(x),
    "Relu6": lambda x: f.clamp(x, low=0.0, high=6.0),
    "Elu": lambda x: f.elu(x),
    "Tanh": lambda x: f.tanh(x),
    "Sigmoid": lambda x: f.sigmoid(x),
    "Softplus": lambda x: f.softplus(x),
    "GeluExact": lambda x: gelu(x, approximate=False),
    "GeluApproximate": lambda x: gelu(x, approximate=True),
    "_MklSwish": lambda x: x * f.sigmoid(x),
    "_FusedHardSwish": lambda x: x * f.clamp(x + 3, low=0.0, high=6.0) * (1 / 6),
}
_OPERANDS = {"BiasAdd": 1, "Add": 1, "FusedBatchNorm": 4}


def _followed_by(
    x: Value, args: Sequence[Value], fused_ops: Sequence[str], data_format: str, epsilon: float, alpha: float
) -> Value:
    """Each fused op takes the result so far, and its own share of `args`."""
    if unknown := [op for op in fused_ops if op not in (*_ACTIVATIONS, *_OPERANDS, "LeakyRelu")]:
        cause = f"the fused op {unknown[0]} is not supported."
        raise ConversionError(cause, advice="convert the model as it was before it was optimised")
    if sum(_OPERANDS.get(op, 0) for op in fused_ops) != len(args):
        raise InvalidGraphError(f"the fused ops {', '.join(fused_ops)} do not take {len(args)} arguments.")
    rest = iter(args)
    for op in fused_ops:
        if op == "BiasAdd":
            x = bias_add(x, p.flatten(next(rest)), data_format=data_format)
        elif op == "Add":
            x += next(rest)
        elif op == "FusedBatchNorm":
            vectors = next(rest), next(rest), next(rest), next(rest)
            x = fused_batch_norm(
                x, *vectors, epsilon=epsilon, exponential_avg_factor=1.0, data_format=data_format, is_training=False
            )[0]
        else:
            x = f.leaky_relu(x, alpha=alpha) if op == "LeakyRelu" else _ACTIVATIONS[op](x)
    return x


@translates("_FusedMatMul")
def fused_mat_mul(
    a: Value, b: Value, args: list[Value], *, transpose_a: bool, transpose_b: bool,
    fused_ops: list[str], epsilon: float, leakyrelu_alpha: float,
) -> Value:  # fmt: skip
    product = mat_mul(a, b, transpose_a=transpose_a, transpose_b=transpose_b)
    cause = "the inner size is 0, where one of TensorFlow's kernels drops the fused ops and another crashes"
    if (inner := p.dim(b, int(transpose_b))).within(0, 0):
        raise ConversionError(f"{cause}.", advice="convert the graph unfused")
    p.enforce(inner > 0, cause=f"{cause}; convert the graph unfused")
    return _followed_by(product, args, fused_ops, "NHWC", epsilon, leakyrelu_alpha)


@translates("_FusedConv2D", "_FusedConv3D", "_FusedDepthwiseConv2dNative", ignores=["use_cudnn_on_gpu", "num_args"])
def fused_convolution(
    x: Value, filters: Value, args: list[Value], host_args: Sequence[Value] = (), *,
    strides: list[int], padding: str, data_format: str, dilations: list[int], explicit_paddings: Sequence[int] = (),
    fused_ops: list[str], epsilon: float, leakyrelu_alpha: float, node: SourceNode,
) -> Value:  # fmt: skip
    convolve = depthwise_convolution if "Depthwise" in node.op else convolution
    sums = convolve(
        x, filters, strides=strides, padding=padding, data_format=data_format, dilations=dilations,
        explicit_paddings=list(explicit_paddings),
    )  # fmt: skip
    layout = "NHWC" if data_format.endswith("C") else "NCHW"
    return _followed_by(sums, [*args, *host_args], fused_ops, layout, epsilon, leakyrelu_alpha)


@translates("_FusedBatchNormEx")
def fused_batch_norm_ex(
    x: Value, scale: Value, offset: Value, mean: Value, variance: Value, side_input: list[Value], *,
    epsilon: float, exponential_avg_factor: float, data_format: str, is_training: bool, activation_mode: str,
) -> list[Value]:  # fmt: skip
    result, *statistics = fused_batch_norm(
        x, scale, offset, mean, variance, epsilon=epsilon, exponential_avg_factor=exponential_avg_factor,
        data_format=data_format, is_training=is_training,
    )  # fmt: skip
    sides = [shaped_like(side, x, "the input and the side input") for side in side_input]
    steps = ["Add"] * len(sides) + [activation_mode]
    return [_followed_by(result, sides, steps, data_format, epsilon, alpha=0.0), *statistics]


@translates("FusedPadConv2D")
def fused_pad_conv(x: Value, paddings: Value, filters: Value, *, mode: str, strides: list[int], padding: str) -> Value:
    cause = "TensorFlow's kernel mixes up the images of a batch; give one at a time, or convert the graph unfused"
    p.enforce(p.dim(x, 0) <= 1, cause=cause)
    p.check(p.size(x) > 0, "the input is empty")
    padded = mirror_pad(ranked(x, 4, "the input"), paddings, mode=mode)
    p.check(p.equal(p.gather(paddings, p.vector([0, 3])), 0), "the batch or the channels are padded")
    p.check(p.equal(p.dim(x, 3), p.dim(filters, 2)), "the channels of the image do not match the filter")
    return convolution(padded, filters, strides=strides, padding=padding, data_format="NHWC", dilations=[1] * 4)


@translates("FusedResizeAndPadConv2D", takes={"size": Role.SIZE})
def fused_resize_and_pad_conv(
    x: Value, size: Value, paddings: Value, filters: Value, *,
    resize_align_corners: bool, mode: str, strides: list[int], padding: str,
) -> Value:  # fmt: skip
    resized = p.cast(resize(widened(x), size, linear, resize_align_corners, half_pixel=False), x.dtype)
    return fused_pad_conv(resized, paddings, filters, mode=mode, strides=strides, padding=padding)


@translates("BatchNormWithGlobalNormalization")
def global_batch_norm(
    x: Value, mean: Value, variance: Value, beta: Value, gamma: Value, *,
    variance_epsilon: float, scale_after_normalization: bool,
) -> Value:  # fmt: skip
    """The batch normalisation of the first Inception graphs."""
    x = ranked(x, 4, "the input")
    mean, variance, beta = (shaped(each, [p.dim(x, 3)], "a parameter") for each in (mean, variance, beta))
    factor = 1 / f.sqrt(variance + variance_epsilon)
    factor = factor * shaped(gamma, [p.dim(x, 3)], "gamma") if scale_after_normalization else factor
    # Runtimes fold a sum into the convolution before it, but not a difference.
    return (x + -mean) * factor + beta
