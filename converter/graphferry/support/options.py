"""Every flag, as one field. The command line, the Python calls and the harness all take them from here."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from graphferry.support.errors import InputError

DEFAULT_OPSET = 18

PathLike: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Sequence[str] | None  # each text may hold several, with commas between them
DeclaredShape: TypeAlias = Sequence[int | str | None] | None  # each dimension is a size, a name, or None
InputRequest: TypeAlias = Names | Mapping[str, DeclaredShape]
FreezeRequest: TypeAlias = Names | Mapping[str, Any]
CustomOpsRequest: TypeAlias = PathLike | Mapping[str, Callable[..., Any]] | None
Sample: TypeAlias = PathLike | Mapping[str, Any]


def split_names(names: Names) -> list[str]:
    entries = [names] if isinstance(names, str) else names or []
    return [name.strip() for entry in entries for name in entry.split(",") if name.strip()]


def _flag(default: Any, help: str, **spelling: Any) -> Any:
    """`spelling` is for the command line: the `type` and `metavar` of a value, and whether it may be `multiple`."""
    return field(default=default, metadata={"help": help, **spelling})


@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    """What is converted."""

    inputs: InputRequest = _flag(
        None, "Cut the graph here, and fix or name dimensions: 'ids[batch,26],mask'.", multiple=True
    )
    outputs: Names = _flag(None, "Keep only these outputs or tensors: a,b.", multiple=True)
    signature: str | None = _flag(None, "The signature of a SavedModel or .tflite file; by default serving_default.")
    tags: Names = _flag(None, "The SavedModel's tags; by default serve.")
    freeze: FreezeRequest = _flag(None, "Make this input a constant: keep_prob=1.", multiple=True, metavar="NAME=VALUE")
    state: bool = _flag(False, "Make variables that carry between requests inputs and outputs.")
    allow_random: bool = _flag(False, "Let random ops use the runtime's generator.")
    custom_ops: CustomOpsRequest = _flag(
        None, "Functions that say what ops do, in TensorFlow ops.", type=Path, metavar="FILE.py"
    )
    index_checks: bool = _flag(True, "Leave out the checks that fail on bad indices.")
    skip_pass: Names = _flag(
        None, "Leave out these optimisations, to find one that is at fault.", multiple=True, metavar="NAME,...|all"
    )


@dataclass(frozen=True, kw_only=True)
class SaveOptions:
    """How it is written."""

    opset: int = _flag(DEFAULT_OPSET, f"The ONNX opset; by default {DEFAULT_OPSET}.")
    split64: Names = _flag(
        None,
        "IR only: carry these 64-bit ports as int32 pairs; auto chooses them.",
        multiple=True,
        metavar="NAME,...|auto",
    )
    allow_float32: bool = _flag(False, "IR only: let float64 be rounded to float32.")
    fp16: bool = _flag(False, "Store float weights as float16.")
    int8_tables: bool = _flag(False, "Store embedding tables as int8, with a scale for each row.")
    rename: Names | Mapping[str, str] = _flag(
        None, "Give ports other names in the files.", multiple=True, metavar="OLD=NEW,..."
    )
    channels_first: Names = _flag(None, "Make these image ports NCHW.", multiple=True, metavar="NAME,...")
    check_output: bool = _flag(False, "Report a failed check in an extra output, as a GPU needs.")


@dataclass(frozen=True, kw_only=True)
class VerifyOptions:
    """How it is compared with its source."""

    data: Sample | Sequence[Sample] | None = _flag(
        None, "Inputs in place of made ones: .npz, .json, .jsonl, .tfrecord or an image.", multiple=True, type=Path
    )
    device: str = _flag("cpu", "Where the converted models run.", metavar="cpu|gpu")
    rtol: float | None = _flag(None, "The relative tolerance for floats; by default their precision's.", type=float)
    atol: float | None = _flag(None, "The absolute tolerance for floats; by default it follows the output.", type=float)
    seed: int = _flag(0, "The seed of the made inputs.")
    effort: float = _flag(1.0, "Do this many times the default amount of work on made inputs.", metavar="N")
    report: PathLike | None = _flag(None, "Write the findings to this HTML page.", type=Path)
    junit: PathLike | None = _flag(None, "Write the verdicts to this file, as JUnit XML.", type=Path)
    record: PathLike | None = _flag(None, "Keep the models, inputs and answers in this folder, for replay.", type=Path)

    def __post_init__(self) -> None:
        for name, number in (("rtol", self.rtol), ("atol", self.atol), ("seed", self.seed)):
            if number is not None and not 0 <= number < math.inf:
                raise InputError(f"--{name} is {number}.", advice="give a number that is 0 or more")
        if not 0 < self.effort < math.inf:
            raise InputError(f"--effort is {self.effort}.", advice="give a number above 0")

    @property
    def samples(self) -> list[Sample] | None:
        if self.data is None:
            return None
        return [self.data] if isinstance(self.data, str | os.PathLike | Mapping) else list(self.data)


Options = TypeVar("Options", SourceOptions, SaveOptions, VerifyOptions)


def take_options(kind: type[Options], flags: dict[str, Any]) -> Options:
    """Remove from `flags` those that belong to `kind`."""
    return kind(**{each.name: flags.pop(each.name) for each in fields(kind) if each.name in flags})
