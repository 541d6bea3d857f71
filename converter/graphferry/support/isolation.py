"""Call functions in a child process, so that a runtime's crash or hang is a result and not the end."""

from __future__ import annotations

import gc
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

from graphferry.support.errors import Crash, GraphferryError

T = TypeVar("T")
DEFAULT_TIMEOUT = 600.0


class Worker:
    """One child serves many calls; it is started again after a crash."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None

    def _start(self) -> subprocess.Popen[bytes]:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the child)
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(path for path in sys.path if path)}
        command = [sys.executable, "-P", "-m", __name__]
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log, env=environment
        )

    def call(self, function: Callable[..., T], *arguments: Any, timeout: float = DEFAULT_TIMEOUT) -> T:
        child = self._child = self._child or self._start()
        assert child.stdin is not None
        assert child.stdout is not None
        expired = threading.Event()

        def give_up() -> None:
            expired.set()
            child.kill()

        timer = threading.Timer(timeout, give_up)
        timer.start()
        try:
            pickle.dump((function, arguments), child.stdin, pickle.HIGHEST_PROTOCOL)
            child.stdin.flush()
            result, error = pickle.load(child.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            status = child.wait()
            self._log.seek(0)
            last_lines = self._log.read().decode(errors="replace").strip().splitlines()[-3:]
            self.close()
            if expired.is_set():
                raise Crash(f"the runtime hung, and was stopped after {timeout:g} s.") from None
            how = signal.Signals(-status).name if status < 0 else f"exit status {status}"
            raise Crash(f"the runtime crashed ({how}).", details=last_lines) from None
        except BaseException:
            self.close()
            raise
        finally:
            timer.cancel()
        if isinstance(error, Crash):
            self.close()
        if error is not None:
            raise error
        return result  # type: ignore[no-any-return]

    def close(self) -> None:
        if child := self._child:
            self._child = None
            child.kill()
            child.communicate()
            self._log.close()


def _serve() -> None:
    gc.set_threshold(50_000)  # graphs are many objects and little garbage
    # Runtimes print; the answers need a stream of their own.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    questions = os.fdopen(os.dup(0), "rb")
    while questions.peek(1):
        answer: tuple[Any, Exception | None]
        try:
            function, arguments = pickle.load(questions)
            answer = function(*arguments), None
        except GraphferryError as error:
            answer = None, error
        except Exception:
            answer = None, RuntimeError(traceback.format_exc())
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()


if __name__ == "__main__":
    _serve()
