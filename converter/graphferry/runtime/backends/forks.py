"""A child of `fork` has its parent's objects, but none of the threads that they wait for."""

from __future__ import annotations

import ctypes
import os
from weakref import WeakSet

is_child = False
_sessions: WeakSet[object] = WeakSet()


def never_free(inherited: object) -> None:
    """Its destructor would wait for those threads, even as the interpreter exits."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(inherited))


def keep_in_children(session: object) -> None:
    _sessions.add(session)


def _enter_child() -> None:
    global is_child
    is_child = True
    never_free(list(_sessions))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_enter_child)
