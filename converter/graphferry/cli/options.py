"""The arguments and flags that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

PATH = click.Path(path_type=Path, readable=False)
MODEL_HELP = "MODEL is a SavedModel folder, a GraphDef (.pb, .pbtxt), a checkpoint, or a .keras or .h5 file."

model = click.argument("model", type=PATH)
device = click.option("--device", default="cpu", metavar="cpu|gpu", help="Where the converted models run.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def _together(*flags: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(command: F) -> F:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return apply


interface = _together(
    click.option(
        "--inputs", multiple=True, help="Cut the graph here, and fix or name dimensions: 'ids[batch,26],mask'."
    ),
    click.option("--outputs", multiple=True, help="Keep only these outputs or tensors: a,b."),
    click.option("--signature", help="The SavedModel's signature; by default serving_default."),
    click.option("--tags", help="The SavedModel's tags; by default serve."),
    click.option("--freeze", multiple=True, metavar="NAME=VALUE", help="Make this input a constant: keep_prob=1."),
    click.option("--state", is_flag=True, help="Make variables that carry between requests inputs and outputs."),
    click.option("--allow-random", is_flag=True, help="Let random ops use the runtime's generator."),
    click.option(
        "--custom-ops", type=PATH, metavar="FILE.py", help="Functions that say what ops do, in TensorFlow ops."
    ),
    click.option("--split64", multiple=True, help="IR only: carry these 64-bit inputs and outputs as int32 pairs."),
    click.option("--allow-float32", is_flag=True, help="IR only: let float64 be rounded to float32."),
)
writing = _together(
    click.option("--opset", default=18, show_default=True, help="The ONNX opset."),
    click.option("--fp16", is_flag=True, help="Store float weights as float16."),
    click.option("--int8-tables", is_flag=True, help="Store embedding tables as int8, with a scale for each row."),
    click.option("--rename", multiple=True, metavar="OLD=NEW,...", help="Give ports other names in the files."),
    click.option("--channels-first", multiple=True, metavar="NAME,...", help="Make these image ports NCHW."),
    click.option("--check-output", is_flag=True, help="Report a failed check in an extra output, as a GPU needs."),
    click.option("--no-index-checks", is_flag=True, help="Leave out the checks that fail on bad indices."),
)
