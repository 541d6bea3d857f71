"""TensorFlow Lite as a front end. The rest of it is imported for a file of that kind only."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphferry.frontends.base import Program
from graphferry.frontends.tflite.reading.recognising import is_lite_file
from graphferry.support.options import SourceOptions

if TYPE_CHECKING:
    from graphferry.frontends.contents import Contents

FAMILY = "TensorFlow Lite"


class LiteFrontend:
    def reads(self, source: Any) -> bool:
        return is_lite_file(source)

    def open(self, source: Any, options: SourceOptions) -> Program:
        from graphferry.frontends.tflite.program import open_program

        return open_program(Path(source), options)

    def open_all(self, source: Any, options: SourceOptions, *, list_nodes: bool) -> tuple[Sequence[Program], Contents]:
        from graphferry.frontends.tflite.listing import contents_of
        from graphferry.frontends.tflite.program import open_programs

        programs = open_programs(Path(source), options)
        return programs, contents_of(programs[0].model, [each.interface for each in programs], list_nodes=list_nodes)

    def supported_ops(self) -> dict[str, list[str]]:
        from graphferry.frontends.tflite.registry import OPS

        return {FAMILY: sorted(OPS.all())}
