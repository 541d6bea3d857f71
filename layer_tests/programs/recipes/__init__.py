"""How to use each op validly, by family."""

from graphferry.api.inspection import supported_ops

from . import (
    array,
    control_flow,
    gradients,
    idioms,
    image,
    indexing,
    linalg,
    math,
    nn,
    resources,
    rewritten,
    signal,
    spare_work,
    sparse_ragged,
    stateless,
    strings,
)

FAMILIES = (array, control_flow, idioms, image, indexing, math, nn, resources, sparse_ragged, strings)
FAMILIES += (gradients, linalg, rewritten, signal, spare_work, stateless)
RECIPES = [recipe for family in FAMILIES for recipe in family.RECIPES]

_REFERENCE_TYPED = "takes a TensorFlow 1 reference, which eager execution does not have"
_SETS_UP = "only sets a model up, or asks whether it has been"
_ON_THE_HOST = ("encoded images", "examples", "raw bytes")
_TOKENIZERS = ("sentencepiece", "text normalization", "text splitting", "trimming", "wordpiece")
WITHOUT_RECIPE = {
    "FakeParam": "has no defined value",
    "PlaceholderV2": "can no longer be built",
    "ParallelConcat": "is rewritten when a graph is loaded, and has no kernel for eager execution",
    **dict.fromkeys(["CudnnRNN", "CudnnRNNV2", "CudnnRNNV3"], "has no CPU kernel"),
    "NoOp": "has no result",
    "InitializeTableFromTextFile": "needs a file",
    "InitializeTableFromTextFileV2": "needs a file",
    **dict.fromkeys(["SegmentMaxV2", "SegmentMinV2", "SegmentProdV2", "SegmentSumV2"], "runs only under XLA"),
    **dict.fromkeys(supported_ops()["xla"], "runs only under XLA; layer_tests/stablehlo draws its cases"),
    **dict.fromkeys(["Assign", "Variable", "VariableV2", "IsVariableInitialized"], _REFERENCE_TYPED),
    **dict.fromkeys(["StridedSliceAssign", *resources.SCATTERS.split()], _REFERENCE_TYPED),
    **dict.fromkeys(supported_ops()["tensor arrays"], "lives for one run of a graph, so eager execution has none"),
    **{op: "decodes a request's own strings" for family in _ON_THE_HOST for op in supported_ops()[family]},
    **{op: "belongs to tensorflow-text" for family in _TOKENIZERS for op in supported_ops()[family]},
    **dict.fromkeys(supported_ops()["random numbers"], "draws other numbers than TensorFlow"),
    **dict.fromkeys(["HashTable", "MutableHashTable", "InitializeTable"], _REFERENCE_TYPED),
    **dict.fromkeys(["LookupTableFind", "LookupTableImport", "LookupTableSize"], _REFERENCE_TYPED),
    **dict.fromkeys(["InitializeTableV2", "DisableCopyOnRead", "VarIsInitializedOp"], _SETS_UP),
    **dict.fromkeys(
        ["AnonymousHashTable", "MutableHashTableV2", "MutableHashTableOfTensorsV2", "MutableDenseHashTableV2"],
        "needs a SavedModel or a checkpoint for its contents",
    ),
}
