"""Choose the front end for a source."""

from __future__ import annotations

from typing import Any

from graphferry.frontends.base import Frontend
from graphferry.frontends.tensorflow.frontend import TensorFlowFrontend
from graphferry.frontends.tflite.frontend import LiteFrontend

# The first that reads a source gets it. TensorFlow's takes anything, and says what it expected.
FRONTENDS: list[Frontend] = [LiteFrontend(), TensorFlowFrontend()]


def frontend_for(source: Any) -> Frontend:
    return next(frontend for frontend in FRONTENDS if frontend.reads(source))
