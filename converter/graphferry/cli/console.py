"""Results go to stdout; errors, warnings and progress to stderr."""

from __future__ import annotations

import json
import os
import sys
import threading
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, TextIO

from graphferry.support import progress
from graphferry.support.diagnostics import collecting
from graphferry.support.errors import GraphferryError, printable

_QUIET_SECONDS = 1.0
_LOG_SECONDS = 5.0


def show(lines: Iterable[str], facts: Any, as_json: bool) -> None:
    print(json.dumps(facts, indent=1, allow_nan=False) if as_json else "\n".join(map(printable, lines)))


def table(rows: Sequence[Sequence[str]], indent: str = "") -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def byte_count(count: float) -> str:
    for unit in ("bytes", "kB", "MB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.3g} GB"


def _own_stderr() -> TextIO:
    """The usual descriptor is closed to TensorFlow's noise at times."""
    return os.fdopen(os.dup(2), "w", errors="backslashreplace")


@contextmanager
def _progress_bar() -> Iterator[None]:
    """Appears on a terminal, once the work has turned out to be long."""
    due, bar, task = time.monotonic() + _QUIET_SECONDS, None, None

    def report(step: str, done: int, total: int) -> None:
        nonlocal due, bar, task
        # A new step shows at once, as it may not report again for long.
        if time.monotonic() < due and (bar is None or bar.tasks[0].description == step):
            return
        due = time.monotonic() + 0.1
        if bar is None or task is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

            console = Console(file=_own_stderr())
            columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
            bar = Progress(*columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False)
            task = bar.add_task(step)
            bar.start()
        bar.update(task, description=step, completed=done, total=total)

    token = progress.listener.set(report)
    try:
        yield
    finally:
        progress.listener.reset(token)
        if bar is not None:
            bar.stop()


@contextmanager
def _progress_lines() -> Iterator[None]:
    """For a pipe or a log: a line every few seconds, also while one step is long."""
    started, finished, latest = time.monotonic(), threading.Event(), "starting"

    def report(step: str, done: int, total: int) -> None:
        nonlocal latest
        latest = printable(step) + (f", {100 * done // total}%" if done else "")

    def log(stream: TextIO) -> None:
        with suppress(OSError), stream:  # the reader may have gone
            while not finished.wait(_LOG_SECONDS):
                print(f"progress: {time.monotonic() - started:.0f} s: {latest}", file=stream, flush=True)

    logger = threading.Thread(target=log, args=[_own_stderr()], daemon=True)
    token = progress.listener.set(report)
    logger.start()
    try:
        yield
    finally:
        progress.listener.reset(token)
        finished.set()
        logger.join()


def _fail(error: GraphferryError, as_json: bool) -> SystemExit:
    print(f"error: {error}", file=sys.stderr)
    if as_json:
        facts = {"cause": error.cause, "node": error.node, "advice": error.advice, "details": error.details}
        show([], {"ok": False, "error": facts}, as_json)
    return SystemExit(error.exit_status)


@contextmanager
def command(as_json: bool, *, logs_progress: bool = False) -> Iterator[list[str]]:
    """Turns an error into its message and exit status, and prints each warning once."""
    with warnings.catch_warnings(action="ignore"), collecting() as collected:  # those of libraries are not the user's
        try:
            with _progress_bar() if sys.stderr.isatty() else _progress_lines() if logs_progress else nullcontext():
                yield collected
        except GraphferryError as error:
            raise _fail(error, as_json) from None
        except KeyboardInterrupt:
            raise SystemExit(130) from None
        except MemoryError:
            raise _fail(GraphferryError("there is not enough memory for this model."), as_json) from None
        finally:
            for message in collected:
                print(f"warning: {message}", file=sys.stderr)
