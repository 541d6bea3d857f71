"""The arguments and flags that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import Field, fields
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

PATH = click.Path(path_type=Path, readable=False)
MODEL_HELP = (
    "MODEL is a SavedModel folder, a GraphDef (.pb, .pbtxt), a checkpoint, a .keras, .h5 or .tflite file, "
    "or TensorFlow.js's model.json."
)

model = click.argument("model", type=PATH)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def _option(field: Field[Any]) -> Callable[[F], F]:
    name, spelling = field.name.replace("_", "-"), dict(field.metadata)
    if field.default is True:
        return click.option(f"--no-{name}", field.name, is_flag=True, callback=lambda _, __, off: not off, **spelling)
    if field.default is False:
        return click.option(f"--{name}", is_flag=True, **spelling)
    if spelling.get("type") is Path:
        spelling["type"] = PATH
    if spelling.get("multiple"):
        return click.option(f"--{name}", callback=lambda _, __, given: given or None, **spelling)
    return click.option(f"--{name}", default=field.default, **spelling)


def flags_of(options: type, *only: str) -> Callable[[F], F]:
    """A flag for each field of an options class. It is passed on under the field's name."""

    def apply(command: F) -> F:
        for field in reversed(fields(options)):
            if not only or field.name in only:
                command = _option(field)(command)
        return command

    return apply
