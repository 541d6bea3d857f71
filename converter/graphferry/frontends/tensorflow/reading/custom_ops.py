"""The user's own account of some ops: Python functions, named as the ops, that compute them in TensorFlow ops."""

from __future__ import annotations

import inspect
import linecache
import os
import re
import sys
import traceback
import types
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from graphferry.frontends.tensorflow.importing import import_tensorflow
from graphferry.frontends.tensorflow.reading import messages
from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.support.errors import InputError
from graphferry.support.options import CustomOpsRequest

# The readers take these apart, so no translation ever sees them as they were saved.
_STRUCTURAL = re.compile(
    r"Const|IdentityN?|NoOp|Placeholder.*|(Stateful)?PartitionedCall|(Stateless)?(If|Case|While)"
    r"|(Ref)?(Switch|Merge|Enter|Exit|NextIteration)|LoopCond"
)
_MODULE = "_graphferry_custom_ops"


def python_name(op: str) -> str:
    """An op's name may have a namespace, as in Addons>Gelu."""
    return op.replace(">", "_")


class CustomOps:
    def __init__(self, functions: Mapping[str, Callable[..., Any]] = {}, file: Path | None = None) -> None:
        self._functions, self.file = dict(functions), file
        self.traces: dict[tuple[SourceNode, Any], Message] = {}  # the function that each node and its operands gave

    def __bool__(self) -> bool:
        return bool(self._functions)

    def _key(self, op: str) -> str:
        return next(filter(self._functions.__contains__, (op, python_name(op), op.replace(">", ""))), op)

    def __contains__(self, op: str) -> bool:
        return bool(self._functions) and self._key(op) in self._functions

    def __getitem__(self, op: str) -> Callable[..., Any]:
        return self._functions[self._key(op)]


def _code_of(function: Any) -> types.CodeType | None:
    """Through tf.function, decorators and functools.partial."""
    function = inspect.unwrap(function)
    return _code_of(function.func) if hasattr(function, "func") else getattr(function, "__code__", None)


def _quoted(file: str, line: int) -> list[str]:
    linecache.checkcache(file)
    return [f"{file}, line {line}: {linecache.getline(file, line).strip()}".removesuffix(": ")]


def where_defined(function: Callable[..., Any]) -> list[str]:
    return _quoted(code.co_filename, code.co_firstlineno) if (code := _code_of(function)) else []


def _fault_in(file: str, error: BaseException) -> list[str]:
    """The last line of `file` that ran, and what was raised."""
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == file]
    # AutoGraph runs a rewritten copy, and puts the original's lines and the error into its message.
    lines += map(int, re.findall(rf'File "{re.escape(file)}", line (\d+)', str(error)))
    said = re.split(rf"\n\s+{type(error).__name__}: ", str(error))[-1].strip()
    if isinstance(error, SyntaxError) and error.filename == file:
        lines, said = [error.lineno or 1], error.msg
    summary = f"{type(error).__name__}: {said.splitlines()[0][:400]}" if said else type(error).__name__
    return [*(_quoted(file, lines[-1]) if lines else []), summary]


def fault_of(function: Callable[..., Any], error: BaseException) -> list[str]:
    details = _fault_in(code.co_filename if (code := _code_of(function)) else "", error)
    return details if len(details) > 1 else [*where_defined(function), *details]


def _run(file: Path) -> dict[str, Any]:
    """As `python FILE` would, so it may import its neighbours; but it is not `__main__`."""
    with messages.reading(file):
        text = file.read_bytes()
    module = sys.modules[_MODULE] = types.ModuleType(_MODULE)
    module.__file__, folder = str(file), str(file.parent)
    sys.path.insert(0, folder)
    try:
        exec(compile(text, str(file), "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        details = _fault_in(str(file), error)
        raise InputError("the file of custom ops fails.", advice="correct it", details=details) from error
    finally:
        sys.path.remove(folder)
    return vars(module)


def _read_file(file: Path) -> dict[str, Callable[..., Any]]:
    if not file.is_file():
        raise InputError(f"--custom-ops names {file}, which is no file.", advice="name a Python file")
    raw_ops = import_tensorflow("--custom-ops").raw_ops
    # Keras's Conv2D or raw_ops.Relu, when imported, says nothing of that op.
    functions = {
        name: item
        for name, item in _run(file).items()
        if name.lstrip("_")[:1].isupper() and inspect.isroutine(inspect.unwrap(getattr(item, "func", item)))
        if item is not getattr(raw_ops, name, None)
    }
    if not functions:
        raise InputError(f"{file} has no function that is named like an op.", advice="write one: def MyOp(x, *, alpha)")
    return functions


def read_custom_ops(request: CustomOpsRequest) -> CustomOps:
    if request is None:
        return CustomOps()
    file = Path(request).absolute() if isinstance(request, str | os.PathLike) else None
    functions = request if file is None else _read_file(file)
    if not isinstance(functions, Mapping):
        raise InputError(f"custom_ops is a {type(request).__name__}.", advice="pass {'MyOp': function}, or a path")
    for name, function in functions.items():
        if not (isinstance(name, str) and callable(function)):
            raise InputError(f"the custom op {name!r} is no name with a function.", advice="pass {'MyOp': function}")
        if _STRUCTURAL.fullmatch(name):
            cause = f"{name} gives a graph its structure, so it cannot be a custom op."
            raise InputError(cause, advice="rename or remove that function", details=where_defined(function))
    return CustomOps(functions, file)
