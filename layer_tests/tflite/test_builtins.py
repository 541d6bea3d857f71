"""Each builtin op on floats and plain integers, against LiteRT."""

import numpy as np
import pytest
from common.lite_files import SAME, VALID, Fed, check_op, options

pytestmark = pytest.mark.nightly(shapes="static")

rng = np.random.default_rng(0)


def floats(*shape):
    return rng.standard_normal(shape).astype(np.float32)


def ints(*shape, low=-9, high=9, dtype="int32"):
    return rng.integers(low, high, shape).astype(dtype)


X, Y, POSITIVE, IMAGE = Fed(floats(3, 4)), Fed(floats(3, 1)), Fed(abs(floats(3, 4)) + 0.1), Fed(floats(2, 6, 8, 4))
WHOLE, DIVISOR, FLAGS = Fed(ints(3, 4)), Fed(np.int32([[3], [-2], [5]])), Fed(floats(3, 4) > 0)
COMPLEX = Fed((floats(3, 4) + 1j * floats(3, 4)).astype(np.complex64))
ODD = Fed(np.float32([[np.nan, 1], [np.nan, np.nan], [-np.inf, -np.inf], [3e38, np.inf], [2, np.nan], [3e38, 0]]))
ARG_MAX = options("ArgMax", outputType=4)
WINDOW = {"strideW": 2, "strideH": 1, "filterWidth": 3, "filterHeight": 2}
STEPS = {"strideW": 2, "strideH": 1}
VOLUME = {"strideD": 1, "strideW": 2, "strideH": 1}
SEGMENTS = [X, Fed(np.int32([2, -1, 2])), 4]

UNARY = "ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC LOG_SOFTMAX NEG RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 ROUND SIGN"
CASES = [
    *((op, [Fed(X.array * 4)]) for op in f"{UNARY} SIN SQUARE TANH ZEROS_LIKE".split()),
    *((op, [POSITIVE]) for op in ("LOG", "RSQRT", "SQRT")),
    *(
        (op, [X, Y])
        for op in [
            "ADD",
            "SUB",
            "MUL",
            "DIV",
            "MAXIMUM",
            "MINIMUM",
            "FLOOR_DIV",
            "FLOOR_MOD",
            "SQUARED_DIFFERENCE",
            "PRELU",
        ]
    ),
    *((op, [WHOLE, DIVISOR], "int32") for op in ["ADD", "SUB", "MUL", "DIV", "FLOOR_DIV", "FLOOR_MOD", "BITWISE_XOR"]),
    *(
        (op, [WHOLE, DIVISOR], "bool")
        for op in ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]
    ),
    *((op, [FLAGS, Fed(Y.array > 0)], "bool") for op in ("LOGICAL_AND", "LOGICAL_OR")),
    *((op, [COMPLEX]) for op in ("REAL", "IMAG", "COMPLEX_ABS")),
    *((op, [IMAGE, [1, -3, 2]], "float32", options("Reducer", keepDims=op == "SUM")) for op in ("SUM", "MEAN")),
    *((op, [X, [-1]], "float32", options("Reducer")) for op in ("REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD")),
    *((op, [ODD, Fed(ODD.array[::-1].copy())]) for op in ("MAXIMUM", "MINIMUM", "ADD", "DIV")),
    *(
        (op, [x, [1]], "float32", options("Reducer"))
        for op in ("REDUCE_MAX", "REDUCE_MIN")
        for x in (ODD, Fed(floats(2, 0)))
    ),
    ("ARG_MAX", [Fed(np.float32([[-np.inf, np.finfo("f").min], [-np.inf] * 2, [np.nan, 1]])), 1], "int64", ARG_MAX),
    *((op, [FLAGS, 0], "bool", options("Reducer")) for op in ("REDUCE_ALL", "REDUCE_ANY")),
    *((f"UNSORTED_SEGMENT_{kind}", SEGMENTS) for kind in ("SUM", "PROD", "MAX", "MIN")),
    *(("ADD", [Fed(X.array * 5), Y], "float32", options("Add", fusedActivationFunction=n)) for n in (1, 2, 3)),
    *(
        (op, [IMAGE], "float32", options("Pool2D", padding=padding, **WINDOW))
        for op in ("MAX_POOL_2D", "AVERAGE_POOL_2D", "L2_POOL_2D")
        for padding in (SAME, VALID)
    ),
    *(
        (op, [IMAGE, size], "float32", options(table, alignCorners=corners, halfPixelCenters=half))
        for op, table in (("RESIZE_BILINEAR", "ResizeBilinear"), ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"))
        for corners, half in ((False, False), (True, False), (False, True))
        for size in ([12, 16], [9, 5])
    ),
    ("MUL", [WHOLE, DIVISOR], "int32", options("Mul", fusedActivationFunction=3)),
    ("MEAN", [WHOLE, [1]], "int32", options("Reducer")),
    ("LOGICAL_NOT", [FLAGS], "bool"),
    ("POW", [POSITIVE, Y]),
    ("POW", [WHOLE, Fed(ints(3, 1, low=0, high=4))], "int32"),
    ("ATAN2", [X, Fed(floats(3, 4))]),
    ("RIGHT_SHIFT", [WHOLE, Fed(ints(3, 1, low=0, high=4))], "int32"),
    ("ADD_N", [X, POSITIVE, X]),
    ("CAST", [Fed(X.array * 5)], "int32"),
    ("CAST", [WHOLE], "bool"),
    ("BITCAST", [WHOLE], "uint8"),
    ("DEQUANTIZE", [Fed(X.array.astype(np.float16))]),
    ("LEAKY_RELU", [X], "float32", options("LeakyRelu", alpha=0.3)),
    *(("GELU", [X], "float32", options("Gelu", approximate=flag)) for flag in (False, True)),
    ("SOFTMAX", [X], "float32", options("Softmax", beta=0.5)),
    ("L2_NORMALIZATION", [Fed(X.array * np.float32([[1], [0], [1e-8]]))], "float32", options("L2Norm")),
    ("ARG_MAX", [X, [1]], "int64", ARG_MAX),
    ("ARG_MIN", [WHOLE, 0], "int32", options("ArgMin", outputType=2)),
    ("CUMSUM", [X, 1], "float32", options("Cumsum", exclusive=True, reverse=True)),
    ("RFFT2D", [Fed(floats(2, 3, 10)), [4, 8]], "complex64"),
    ("BUCKETIZE", [X], "int32", options("Bucketize", boundaries=[-1.0, 0.0, 0.5])),
    ("RESHAPE", [X, [-1, 2]]),
    ("RESHAPE", [X], "float32", options("Reshape", newShape=[2, -1])),
    ("SQUEEZE", [Y], "float32", options("Squeeze", squeezeDims=[-1])),
    ("EXPAND_DIMS", [X, -1]),
    ("TRANSPOSE", [IMAGE, [0, 3, 1, 2]]),
    ("SHAPE", [X], "int64", options("Shape", outType=4)),
    ("RANK", [X], "int32"),
    ("BROADCAST_TO", [Y, [2, 3, 4]]),
    ("BROADCAST_ARGS", [Fed(np.int32([3, 1])), [2, 1, 4]], "int32"),
    ("TILE", [X, [2, 3]]),
    ("FILL", [Fed(np.int32([2, 3])), Fed(np.float32(1.5))]),
    ("RANGE", [Fed(np.int32(9)), 2, -3], "int32"),
    ("ONE_HOT", [WHOLE, 5, 2.0, -1.0], "float32", options("OneHot", axis=1)),
    ("CONCATENATION", [X, Y], "float32", options("Concatenation", axis=-1)),
    ("PACK", [X, POSITIVE], "float32", options("Pack", valuesCount=2, axis=1)),
    ("UNPACK", [X], ["float32"] * 4, options("Unpack", num=4, axis=1)),
    ("SPLIT", [1, X], ["float32"] * 2, options("Split", numSplits=2)),
    ("SPLIT_V", [X, [1, -1], 1], ["float32"] * 2, options("SplitV", numSplits=2)),
    ("SLICE", [X, [1, 1], [-1, 2]]),
    ("STRIDED_SLICE", [X, [1, -1], [2, 0], [1, -2]], "float32", options("StridedSlice", shrinkAxisMask=1, endMask=2)),
    ("STRIDED_SLICE", [X, [1, 1], [2, 2], [1, 1]], "float32", options("StridedSlice", offset=True)),
    ("DYNAMIC_UPDATE_SLICE", [X, floats(2, 2), Fed(np.int32([2, 1]))]),
    ("PAD", [X, [[1, 0], [2, 1]]]),
    ("PADV2", [X, [[1, 0], [2, 1]], 7.0]),
    *(("MIRROR_PAD", [X, [[1, 0], [2, 1]]], "float32", options("MirrorPad", mode=mode)) for mode in (0, 1)),
    ("REVERSE_V2", [X, [1]]),
    ("REVERSE_SEQUENCE", [X, Fed(np.int32([2, 4, 1]))], "float32", options("ReverseSequence", seqDim=1)),
    ("SPACE_TO_DEPTH", [IMAGE], "float32", options("SpaceToDepth", blockSize=2)),
    ("DEPTH_TO_SPACE", [IMAGE], "float32", options("DepthToSpace", blockSize=2)),
    ("SPACE_TO_BATCH_ND", [IMAGE, [2, 3], [[0, 0], [1, 0]]]),
    ("BATCH_TO_SPACE_ND", [IMAGE, [2, 1], [[1, 0], [0, 2]]]),
    ("MATRIX_DIAG", [X]),
    ("MATRIX_SET_DIAG", [X, floats(3)]),
    ("SELECT", [Fed(np.array([True, False, True])), X, POSITIVE]),
    ("SELECT_V2", [FLAGS, X, Y]),
    ("WHERE", [FLAGS], "int64"),
    ("GATHER", [X, Fed(ints(2, 2, low=0, high=4, dtype="int16"))], "float32", options("Gather", axis=-1)),
    ("GATHER", [np.array([b"a", b"", b"bc"], object), Fed(np.int64([2, 0, 1]))], "object", options("Gather")),
    ("SPARSE_TO_DENSE", [Fed(np.int32([[0, 1], [2, 0]])), [3, 2], Fed(floats(2)), 5.0]),
    ("SEGMENT_SUM", [X, Fed(np.int32([0, 0, 1]))]),
    ("TOPK_V2", [WHOLE, 3], ["int32", "int32"]),
    ("UNIQUE", [Fed(ints(12, low=0, high=5))], ["int32", "int32"], options("Unique")),
    ("BATCH_MATMUL", [IMAGE, floats(5, 8)], "float32", options("BatchMatMul", adjX=True, adjY=True)),
    ("FULLY_CONNECTED", [IMAGE, floats(5, 8), None], "float32", options("FullyConnected")),
    ("FULLY_CONNECTED", [IMAGE, floats(5, 4), floats(5)], "float32", options("FullyConnected", keepNumDims=True)),
    ("CONV_2D", [IMAGE, floats(6, 3, 2, 2), floats(6)], "float32", options("Conv2D", dilationHFactor=2, **STEPS)),
    ("DEPTHWISE_CONV_2D", [IMAGE, floats(1, 3, 2, 8), floats(8)], "float32", options("DepthwiseConv2D", **STEPS)),
    ("TRANSPOSE_CONV", [[2, 6, 15, 3], floats(3, 2, 3, 4), IMAGE], "float32", options("TransposeConv", **STEPS)),
    ("CONV_3D", [Fed(floats(2, 3, 4, 5, 2)), floats(2, 2, 3, 2, 3), floats(3)], "float32", options("Conv3D", **VOLUME)),
    (
        "CONV_3D_TRANSPOSE",
        [[2, 3, 4, 10, 3], floats(2, 2, 3, 3, 2), Fed(floats(2, 3, 4, 5, 2)), floats(3)],
        "float32",
        options("Conv3D", **VOLUME),
    ),
    (
        "LOCAL_RESPONSE_NORMALIZATION",
        [IMAGE],
        "float32",
        options("LocalResponseNormalization", radius=1, bias=1.5, alpha=0.3, beta=0.7),
    ),
]


@pytest.mark.nightly(target="openvino")
@pytest.mark.parametrize("case", CASES, ids=[case[0] for case in CASES])
def test_builtin(check, case):
    check_op(check, *case)
