"""Have a child process read a module. jaxlib is never imported into the caller's."""

from __future__ import annotations

import atexit
import functools
import importlib.util
import os
import threading
from typing import Any

from graphferry.frontends.stablehlo.reading.inlining import inlined
from graphferry.frontends.stablehlo.reading.module import Block
from graphferry.support.errors import ConversionError, Crash, InputError
from graphferry.support.isolation import Worker

# Damaged bytecode can send the reader into a loop without end.
_SECONDS, _SECONDS_PER_BYTE = 30, 2e-5
_lock = threading.Lock()


@functools.cache
def _worker_of(process: int) -> Worker:
    """One for each process, so that a fork does not share its parent's."""
    worker = Worker()
    atexit.register(lambda: worker.close() if os.getpid() == process else None)
    return worker


def _call(module: str, function: str, bytecode: bytes) -> Any:
    return getattr(importlib.import_module(f"{__package__}.{module}"), function)(bytecode)


def with_jaxlib(module: str, function: str, bytecode: bytes) -> Any:
    """Call a function of a module of this package, which imports jaxlib. It returns a string if it fails."""
    if importlib.util.find_spec("jaxlib") is None:
        cause = "the model holds StableHLO, which is read with jaxlib, and that is not installed."
        raise ConversionError(cause, advice="install graphferry with its 'jax' extra")
    patience = _SECONDS + len(bytecode) * _SECONDS_PER_BYTE
    try:
        with _lock:
            result = _worker_of(os.getpid()).call(_call, module, function, bytecode, timeout=patience)
    except Crash as crash:
        result = " ".join(["jaxlib's reader crashed or hung.", *crash.details[-1:]])
    if isinstance(result, str):
        advice = "if a newer JAX wrote it, upgrade jaxlib; otherwise it is damaged, so export the model again"
        raise InputError("the StableHLO module cannot be read.", advice=advice, details=[result[:300]])
    return result


@functools.lru_cache(maxsize=4)  # a model is translated more than once
def open_module(bytecode: bytes) -> Block:
    """Its main function, with every call inlined."""
    return inlined(with_jaxlib("bytecode", "read_functions", bytecode))
