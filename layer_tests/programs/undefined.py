"""Operands for which TensorFlow has no one answer: its behaviour is undefined, or its own kernels disagree."""

from functools import partial

import numpy as np
import tensorflow as tf


class Undefined(Exception):
    """No converted model can be held to what TensorFlow does with this request."""


def _has_nan(**operands):
    return any(a.dtype.kind == "f" and np.isnan(a).any() for a in operands.values())


def _is_not_finite(**operands):
    return any(a.dtype.kind in "fc" and not np.isfinite(a).all() for a in operands.values())


def _cast_overflows(x, DstT, **_):
    dtype = DstT.item()
    if x.dtype.kind not in "fc" or not dtype.is_integer:
        return False
    x = x.real.astype(float)
    return not np.all((x > dtype.min - 1) & (x < dtype.max + 1))


def _shifts_too_far(x, y):
    return np.any((y < 0) | (y >= 8 * x.itemsize))


def _quotient_overflows(x, y):
    return x.dtype.kind == "i" and np.any(x == np.iinfo(x.dtype).min) and np.any(y == -1)


def _quotient_is_denormal(x, y):
    if x.dtype.kind != "f" or x.dtype == np.float16:
        return False
    with np.errstate(all="ignore"):
        size = np.abs(x.astype(np.longdouble) / y)
    return np.any((size > 0) & (size < np.finfo(np.float32).tiny))


def _partial_product_overflows(op, **arguments):
    """With the large factors first. A 0 or a small factor then comes too late."""
    name = "input" if op == "Prod" else "data"
    if (factors := np.asarray(arguments[name])).dtype.kind not in "fc":
        return False
    large = np.maximum(np.abs(np.where(np.isfinite(factors), factors, 1)), 1)
    large = large.astype(np.float16 if factors.dtype == np.float16 else np.float32)
    return np.isinf(getattr(tf.raw_ops, op)(**arguments | {name: large})).any()


def _is_unsorted(sorted_inputs, values, **_):
    return _has_nan(a=sorted_inputs, b=values) or np.any(sorted_inputs[:, 1:] < sorted_inputs[:, :-1])


def _scores_tie(scores, **_):
    return len(np.unique(scores)) < scores.size


def _is_infinite_float64(x):
    return x.dtype == np.float64 and np.isinf(x).any()


def _weights_do_not_match(values, weights, **_):
    return weights.size not in (0, values.size)


def _splits_are_invalid(values, splits=None, row_partition_tensors=None, **_):
    splits = row_partition_tensors[0] if splits is None else splits
    return splits.size and (splits[0] != 0 or splits[-1] > len(values) or np.any(np.diff(splits) < 0))


def _filter_is_not_finite(filter, **_):
    return _is_not_finite(filter=filter)


def _window_is_larger(padding, input=None, value=None, ksize=None, filter=None, dilations=None, **_):
    """Some kernels raise for this, and others give an empty result."""
    sizes = np.array((value if input is None else input).shape[1:-1])
    window = np.array(filter.shape[:-2]) if ksize is None else ksize[1:-1]
    reach = (window - 1) * (1 if dilations is None else dilations[1:-1]) + 1
    return padding != "SAME" and np.any(reach > sizes)


def _label_is_empty_and_not(inputs, equation, **_):
    """Einsum takes a size of 0 for one that it has not met yet, and so does not compare it with the next."""
    sizes = {}
    for term, x in zip(equation.split("->")[0].split(","), inputs, strict=True):
        for label, size in zip(term.partition("...")[0], x.shape, strict=False):
            sizes.setdefault(label, set()).add(size)
    return any(0 in each and len(each) > 1 for each in sizes.values())


def _declared_shape(items):
    return tf.raw_ops.TensorListElementShape(input_handle=items, shape_type=tf.int32).numpy()


def _picks_nothing_past_the_end(input_handle, indices, element_shape, **_):
    """The kernel returns before it checks the indices if the result is empty. docs/exactness.md lets the file fail."""
    indices, length = np.asarray(indices), tf.raw_ops.TensorListLength(input_handle=input_handle).numpy()
    is_empty = np.any(np.asarray(element_shape) == 0) or np.any(_declared_shape(input_handle) == 0)
    return is_empty and np.any((indices < 0) | (indices >= length))


def _rows_do_not_fit_the_list(input_handle, tensor, **_):
    """The kernel does not compare them with the list's element_shape, and a stack then writes past its buffer."""
    declared = _declared_shape(input_handle)
    if declared.ndim != 1:
        return False
    return not tensor.shape[1:].is_compatible_with([None if size == -1 else size for size in declared])


_PRODUCTS = ("Prod", "SegmentProd", "SegmentProdV2", "UnsortedSegmentProd")
# The operands of these ops make no arrays, or are handed on as they are.
_RULES_ON_TENSORS = {
    "Einsum": _label_is_empty_and_not,
    "TensorListScatterIntoExistingList": _rows_do_not_fit_the_list,
    "TensorListGather": _picks_nothing_past_the_end,
    **{op: partial(_partial_product_overflows, op) for op in _PRODUCTS},
}
_RULES = [
    ("Cast", _cast_overflows),
    ("LeftShift RightShift", _shifts_too_far),
    ("Div FloorDiv TruncateDiv Mod FloorMod TruncateMod", _quotient_overflows),
    # TensorFlow takes it for 0, which shows once it is rounded down.
    ("FloorDiv", _quotient_is_denormal),
    ("LowerBound UpperBound", _is_unsorted),
    ("CombinedNonMaxSuppression", _scores_tie),
    ("AvgPool AvgPool3D MaxPool MaxPoolV2 MaxPool3D Conv Conv2D Conv3D DepthwiseConv2dNative", _window_is_larger),
    # oneDNN's kernels raise for an image with no channels, and TensorFlow's own may give zeros.
    ("Conv Conv2D Conv3D", lambda input, filter, **_: input.shape[-1] == 0 < filter.shape[-2]),
    # With an inner size of 0, TensorFlow's own kernel drops the bias, and oneDNN's aborts.
    ("_FusedMatMul", lambda b, **_: len(b) == 0),
    # These kernels do not check, and may read past the end of a buffer.
    ("RaggedBincount", _weights_do_not_match),
    ("RaggedBincount RaggedCountSparseOutput RaggedTensorToTensor", _splits_are_invalid),
    # Some kernels multiply the padding by the filter, and others skip it.
    ("Conv Conv2D Conv3D DepthwiseConv2dNative", _filter_is_not_finite),
    ("FusedPadConv2D", _filter_is_not_finite),
    ("Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput", _filter_is_not_finite),
    # The vector path gives NaN, and the scalar path the limit.
    ("Erf Erfc", _is_infinite_float64),
    # One kernel multiplies by a band matrix, which spreads NaN to channels outside the window.
    ("LRN LRNGrad", _is_not_finite),
    # Whether NaN wins depends on its place, and on whether the vector or the scalar path meets it.
    ("ArgMax ArgMin ClipByValue Bucketize", _has_nan),
    ("SegmentMax SegmentMaxV2 SegmentMin SegmentMinV2 UnsortedSegmentMax UnsortedSegmentMin", _has_nan),
    ("TensorScatterMax TensorScatterMin", _has_nan),
    # One kernel gives NaN for the whole row, and another only in the place of the NaN or infinity.
    ("Softmax", lambda logits: np.isnan(logits).any() or np.isposinf(logits).any()),
    # The same as for NaN above; and a window of -inf gives -inf in one kernel and the lowest float in another.
    ("MaxPool MaxPoolV2 MaxPool3D", _is_not_finite),
    # An infinity that gets a weight of 0 gives NaN in one order of interpolation, and not in another.
    ("ResizeBilinear ResizeBicubic CropAndResize LinSpace FusedResizeAndPadConv2D", _is_not_finite),
    ("NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4", _is_not_finite),
    ("NonMaxSuppressionV5 CombinedNonMaxSuppression", _is_not_finite),
    # Which results a NaN or an infinity reaches depends on the order of the steps.
    ("FFT FFT2D FFT3D IFFT IFFT2D IFFT3D RFFT RFFT2D RFFT3D IRFFT IRFFT2D IRFFT3D AudioSpectrogram", _is_not_finite),
    ("MatrixInverse MatrixDeterminant LogMatrixDeterminant MatrixSolve MatrixTriangularSolve Cholesky", _is_not_finite),
    ("AdjustHue AdjustSaturation HSVToRGB RGBToHSV ScaleAndTranslate BlockLSTM BlockLSTMV2", _is_not_finite),
    ("ResizeBicubicGrad ScaleAndTranslateGrad", _is_not_finite),
    ("Conv2DBackpropFilter Conv3DBackpropFilterV2 DepthwiseConv2dNativeBackpropFilter", _is_not_finite),
    ("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3 MaxPool3DGrad SparseSoftmax", _is_not_finite),
    ("QuantizeV2 NthElement CumulativeLogsumexp SparseReduceMax SparseReduceMaxSparse Mfcc", _has_nan),
    ("SparseSparseMaximum SparseSparseMinimum", _has_nan),
]
_BY_OP = {}
for _ops, _rule in _RULES:
    for _op in _ops.split():
        _BY_OP.setdefault(_op, []).append(_rule)


def require_defined(op, arguments):
    if op in _RULES_ON_TENSORS and _RULES_ON_TENSORS[op](**arguments):
        raise Undefined(op)
    if rules := _BY_OP.get(op):
        operands = {name: np.asarray(argument) for name, argument in arguments.items()}
        if any(rule(**operands) for rule in rules):
            raise Undefined(op)
