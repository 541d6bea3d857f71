"""Choose the front end for a source."""

from __future__ import annotations

from typing import Any

from graphferry.frontends.base import Frontend
from graphferry.frontends.tensorflow.frontend import TensorFlowFrontend

# The first that reads a source gets it. TensorFlow's takes anything, and says what it expected.
FRONTENDS: list[Frontend] = [TensorFlowFrontend()]


def frontend_for(source: Any) -> Frontend:
    return next(frontend for frontend in FRONTENDS if frontend.reads(source))
