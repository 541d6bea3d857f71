"""XLA's slices, with which text generation updates its caches. A start is moved so that the slice fits."""

from __future__ import annotations

from graphferry.frontends.tensorflow.registry import translates
from graphferry.oplib.dynamic_slicing import dynamic_slice, dynamic_update_slice

translates("XlaDynamicSlice")(dynamic_slice)
translates("XlaDynamicUpdateSlice")(dynamic_update_slice)
