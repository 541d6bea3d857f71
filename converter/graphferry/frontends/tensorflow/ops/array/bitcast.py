"""Bitcast. Neither target has it, so it is arithmetic on integers, with the low bytes first."""

from __future__ import annotations

from graphferry.frontends.tensorflow.registry import translates
from graphferry.oplib.bitcast import bitcast

translates("Bitcast")(bitcast)
