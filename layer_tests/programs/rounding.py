"""Run a program eagerly, with a few ulps of noise wherever a runtime may round otherwise than TensorFlow.

An output that the noise moves hangs on a near tie or on cancellation, and says nothing about the converter.
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import tensorflow as tf

from .private_ops import ops
from .program import Statement, evaluate, namespace
from .stand_ins import STAND_INS
from .undefined import Undefined, require_defined

ULPS = 3


def _ops(text):
    return frozenset(text.split())


# The error of these is relative to each result, and there is none while the numbers have few digits.
_PRODUCTS = _ops("""Add AddV2 Sub Mul MulNoNan Square SquaredDifference BiasAdd BiasAddV1 Cast Prod Cumprod
    SegmentProd SegmentProdV2 UnsortedSegmentProd""")
# The same, but their terms may cancel: the error is relative to the largest number in sight.
_SUMS = _ops("""AddN Sum Cumsum L2Loss MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3 Einsum Conv Conv2D Conv3D
    Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNative DepthwiseConv2dNativeBackpropInput ScatterNd
    TensorScatterAdd TensorScatterSub SegmentSum SegmentSumV2 UnsortedSegmentSum SparseSegmentSum
    SparseSegmentSumWithNumSegments Bincount DenseBincount RaggedBincount SparseBincount SparseReduceSum
    DenseCountSparseOutput SparseCountSparseOutput RaggedCountSparseOutput
    SparseTensorDenseAdd SparseTensorDenseMatMul Range RaggedRange""")
# These two groups round whatever the numbers are.
_QUOTIENTS = _ops("""Div RealDiv DivNoNan Xdivy Inv Reciprocal Sqrt Rsqrt Softsign LeakyRelu ComplexAbs
    EuclideanNorm""")
_APPROXIMATIONS = _ops("""Acos Acosh Angle Asin Asinh Atan Atan2 Atanh Cos Cosh Elu Erf Erfc Exp Expm1 Log Log1p Pow
    Selu Sigmoid Sin Sinh Softplus Tan Tanh Xlog1py Xlogy Mean SegmentMean SparseSegmentMean SparseSegmentSqrtN
    SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments AvgPool AvgPool3D LRN FusedBatchNorm
    FusedBatchNormV2 FusedBatchNormV3 Softmax LogSoftmax SoftmaxCrossEntropyWithLogits LinSpace ResizeBilinear
    SparseSoftmaxCrossEntropyWithLogits ResizeBicubic CropAndResize NonMaxSuppressionV5 Mod FloorMod TruncateMod""")
_APPROXIMATIONS |= _ops("""FFT FFT2D FFT3D IFFT IFFT2D IFFT3D RFFT RFFT2D RFFT3D IRFFT IRFFT2D IRFFT3D
    AudioSpectrogram Mfcc
    Dequantize BlockLSTM BlockLSTMV2 LSTMBlockCell GRUBlockCell ResizeArea ScaleAndTranslate AdjustContrastv2 AdjustHue
    ImageProjectiveTransformV2 ImageProjectiveTransformV3 AdjustSaturation HSVToRGB RGBToHSV CTCGreedyDecoder Cholesky
    MatrixInverse MatrixDeterminant LogMatrixDeterminant MatrixSolve MatrixTriangularSolve SparseSoftmax Lgamma Digamma
    BesselI0e BesselI1e Erfinv Ndtri CumulativeLogsumexp SoftplusGrad AvgPoolGrad AvgPool3DGrad FusedBatchNormGrad
    FusedBatchNormGradV2 FusedBatchNormGradV3 SigmoidGrad TanhGrad EluGrad SeluGrad LRNGrad ResizeBilinearGrad
    ResizeBicubicGrad ScaleAndTranslateGrad BesselI0 BesselI1""")
_SUMS |= _ops("""Cross BiasAddGrad MaxPoolGrad MaxPoolGradV2 MaxPool3DGrad Conv2DBackpropFilter Conv3DBackpropFilterV2
    DepthwiseConv2dNativeBackpropFilter SparseReduceSumSparse SparseAdd SparseDenseCwiseAdd Dilation2D
    MaxPoolGradWithArgmax MirrorPadGrad ResizeNearestNeighborGrad FakeQuantWithMinMaxVarsGradient
    FakeQuantWithMinMaxVarsPerChannelGradient""")
_QUOTIENTS |= _ops("""LeakyReluGrad SoftsignGrad SqrtGrad RsqrtGrad InvGrad ReciprocalGrad SparseDenseCwiseMul
    SparseDenseCwiseDiv""")
_APPROXIMATIONS |= _ops("""_FusedMatMul _FusedConv2D FusedPadConv2D FusedResizeAndPadConv2D StatelessRandomNormal
    StatelessRandomNormalV2""")
_ROUNDING = _PRODUCTS | _SUMS | _QUOTIENTS | _APPROXIMATIONS
_BATCH_NORMS = _ops("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")


def _is_float(value):
    return isinstance(value, tf.Tensor) and (value.dtype.is_floating or value.dtype.is_complex)


def _flat(values):
    return [leaf for value in values for leaf in (value if isinstance(value, list | tuple) else [value])]


def _largest(array):
    return float(np.abs(array[np.isfinite(array)]).max(initial=0))


def _has_few_digits(array):
    return array.dtype.kind == "f" and np.all((np.abs(array) < 32) & (array * 64 % 1 == 0))


def _added_in_float32(op, arguments):
    """As the runtimes add. Some of TensorFlow's kernels round each partial sum, and drift further than any noise."""

    def widened(x):
        return tf.cast(x, tf.float32) if _is_float(x) and x.dtype == tf.float16 else x

    return tf.cast(getattr(ops, op)(**tf.nest.map_structure(widened, arguments)), tf.float16)


def _met_if_near(x, y):
    """Noise parts numbers that were equal, but it seldom brings together those that a rounding would."""
    if not (_is_float(x) and _is_float(y)):
        return x
    try:
        return tf.where(tf.abs(x - y) <= tf.abs(y) * 1e-5, y, x)
    except tf.errors.InvalidArgumentError:  # the comparison itself says whether it minds their shapes
        return x


def _require_in_range(op, result, operands):
    """Runtimes flush denormals, and compute float16 and float64 in float32, so they overflow elsewhere."""
    arrays = [result, *operands]
    if any(a.dtype.kind == "c" and not np.isfinite(a).all() for a in arrays):
        raise Undefined(op)
    if any(_largest(a) > 1e18 for a in arrays) or np.any((result != 0) & (np.abs(result).astype(float) < 1e-30)):
        raise Undefined(op)
    if result.dtype != np.float32 and np.isinf(result).any() and all(np.isfinite(a).all() for a in operands):
        raise Undefined(op)


class Probe:
    """Stands in for `tf.raw_ops`. `direction` is 0 for no noise; 1 and -1 push each result in opposite ways."""

    def __init__(self, direction=0):
        self._direction, self._rng = direction, np.random.default_rng(0)
        self.rounded = set()  # the float types that have been rounded
        self.is_wide = False  # whether some value does not fit in 32 bits

    def __getattr__(self, op):
        return partial(STAND_INS[op], self) if op in STAND_INS else partial(self._call, op)

    def watch(self, tensor):
        if tensor.dtype in (tf.int64, tf.uint64, tf.uint32):
            array = tensor.numpy()
            self.is_wide |= bool(np.any(array > 2**31 - 1) or np.any(array < -(2**31)))
        elif tensor.dtype == tf.float64 and _largest(np.asarray(tensor)) > 1e38:
            raise Undefined("float64")

    def _call(self, op, /, **arguments):
        require_defined(op, arguments)
        if op.endswith(("Prod", "ProdV2", "prod")):
            # A product may wrap around 64 bits, to a result that looks small.
            factors = [x for x in _flat(arguments.values()) if isinstance(x, tf.Tensor) and x.dtype.is_integer]
            self.is_wide |= any(np.log2(np.maximum(np.abs(np.asarray(x, float)), 1)).sum() >= 63 for x in factors[:1])
        if op in ("Pow", "LeftShift") and np.asarray(arguments["x"]).dtype in (np.int64, np.uint64):
            # So may these.
            base, count = (np.abs(np.asarray(arguments[name], float)).max(initial=1) for name in "xy")
            self.is_wide |= bool((np.log2(base) * count if op == "Pow" else np.log2(base) + count) >= 63)
        if op in _SUMS or op.endswith("Mean"):
            # A partial sum may outgrow 32 bits although the result does not.
            integers = [x for x in _flat(arguments.values()) if isinstance(x, tf.Tensor) and x.dtype.is_integer]
            self.is_wide |= any(np.abs(np.asarray(x, float)).sum() >= 2**31 for x in integers)
        if op == "QuantizeV2" and self.rounded:
            # Behind a layer, even one whose result is exact, the steps before the rounding may be merged.
            arguments["input"] *= 1 + self._direction * ULPS * float(np.finfo(np.float32).eps)
        if op in ("Equal", "NotEqual") and self.rounded and self._direction > 0:
            arguments["x"] = _met_if_near(arguments["x"], arguments["y"])
        result = getattr(ops, op)(**arguments)
        if op in _BATCH_NORMS and not arguments["is_training"]:
            # Only oneDNN's kernel writes these, and stale memory would make one seed give different programs.
            result = result._replace(reserve_space_1=result.batch_mean, reserve_space_2=result.batch_variance)
        if op in _SUMS and self._direction > 0 and _is_float(result) and result.dtype == tf.float16:
            result = _added_in_float32(op, arguments)
        return self._disturb(op, result, arguments)

    def _disturb(self, op, tensor, arguments):
        if isinstance(tensor, list | tuple):
            return [self._disturb(op, each, arguments) for each in tensor]
        if tensor is None:
            return None
        self.watch(tensor)
        if op == "AddN" and tensor.dtype == tf.variant:
            self.rounded.add(np.dtype("float64"))  # a sum of lists rounds too, at least as finely as this
        if not _is_float(tensor):
            return tensor
        result = np.asarray(tensor)
        if op in _ROUNDING or (op == "Sign" and tensor.dtype.is_complex):
            operands = [np.asarray(value) for value in _flat(arguments.values()) if _is_float(value)]
            _require_in_range(op, result, operands)
            self.rounded.add(result.real.dtype)
            if self._direction and not (op in _PRODUCTS | _SUMS and all(map(_has_few_digits, [result, *operands]))):
                result = self._noisy(op, result, operands)
        if op in ("FloorDiv", "TruncateDiv") and max(map(_largest, [result, np.asarray(arguments["x"])])) > 2.0**115:
            self.rounded.add(result.dtype)  # an IR keeps the last digit only of smaller quotients
        if self._direction < 0:
            result = np.where(result == 0, -result, result)  # the sign of a computed zero is not promised
        return tf.constant(result, tensor.dtype) if self._direction else tensor

    def _noisy(self, op, result, operands):
        info = np.finfo(np.float16 if result.dtype == np.float16 else np.float32)
        size = np.abs(result).astype(float) + float(info.tiny) * (result != 0)
        if op in _SUMS | _APPROXIMATIONS:
            size = size + max(map(_largest, [result, *operands])) / 2 + (op in _APPROXIMATIONS) / 2
        noise = self._rng.uniform(0.5, 1, result.shape) * self._rng.choice([-1, 1], result.shape)
        if result.dtype.kind == "c":
            noise = noise * np.exp(2j * np.pi * self._rng.random(result.shape))
        # float16 is computed in float32, so the only difference is whether a result is rounded at all.
        step = self._direction * (1.2 if result.dtype == np.float16 else ULPS) * float(info.eps)
        return np.where(np.isfinite(result), result + step * size * noise, result).astype(result.dtype)


@dataclass
class Trace:
    values: dict = field(default_factory=dict)
    rounded: dict = field(default_factory=dict)  # by name, the float types that were rounded on the way to it
    is_wide: bool = False
    raised: Statement | None = None


def run_eagerly(program, request, direction=0):
    """May raise `Undefined`."""
    probe = Probe(direction)
    trace = Trace(namespace(probe) | {name: tf.constant(data) for name, data in request.items()})
    for name in request:
        probe.watch(trace.values[name])
    for statement in program.statements:
        probe.rounded = set().union(*(trace.rounded.get(name, ()) for name in statement.operands))
        try:
            results = evaluate(statement.expression, trace.values)
        except (tf.errors.OpError, ValueError):
            trace.raised = statement
            break
        for name, result in zip(statement.targets, results if statement.unpacks else [results], strict=True):
            trace.values[name], trace.rounded[name] = result, probe.rounded
            if isinstance(result, tf.Tensor):
                probe.watch(result)
    trace.is_wide = probe.is_wide
    return trace
