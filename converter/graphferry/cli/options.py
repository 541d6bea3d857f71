"""The arguments and flags that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

ModelPath = Annotated[
    Path,
    Argument(
        metavar="MODEL", help="A SavedModel folder, a GraphDef (.pb, .pbtxt), a checkpoint, or a .keras or .h5 file."
    ),
]
Inputs = Annotated[
    list[str] | None,
    Option("--inputs", help="Cut the graph here, and fix or name dimensions, as in 'ids[batch,26],mask'."),
]
Outputs = Annotated[list[str] | None, Option("--outputs", help="Keep only these outputs or tensors, as in a,b.")]
Signature = Annotated[str | None, Option("--signature", help="The SavedModel's signature; by default serving_default.")]
Tags = Annotated[str | None, Option("--tags", help="The SavedModel's tags; by default serve.")]
Opset = Annotated[int, Option("--opset", help="The ONNX opset.")]
Fp16 = Annotated[bool, Option("--fp16", help="Store float weights as float16.")]
Split64 = Annotated[
    list[str] | None,
    Option("--split64", help="OpenVINO IR: carry these 64-bit inputs and outputs as pairs of int32 words."),
]
NoIndexChecks = Annotated[
    bool, Option("--no-index-checks", help="Leave out the checks that fail on bad indices, as TensorFlow does.")
]
Device = Annotated[str, Option("--device", metavar="cpu|gpu", help="Where the converted models run.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
