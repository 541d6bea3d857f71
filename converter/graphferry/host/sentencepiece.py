"""SentencePiece by its own library, for models that merge pairs. Unigram models run in the file."""

from __future__ import annotations

import base64
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from graphferry.host.base import Parts
from graphferry.host.extras import from_extra
from graphferry.support.errors import RunError


@dataclass(frozen=True)
class SentencePiece:
    KIND: ClassVar[str] = "sentencepiece"
    READS: ClassVar[str] = "texts"
    MAKES: ClassVar[str] = "pieces"

    model: str  # in base64
    as_text: bool  # the pieces themselves, and not their ids

    @cached_property
    def _processor(self) -> Any:
        library = from_extra("sentencepiece", "sentencepiece")
        try:
            return library.SentencePieceProcessor(model_proto=base64.b64decode(self.model))
        except (RuntimeError, ValueError) as error:
            raise RunError("the model's SentencePiece vocabulary is damaged.", advice="export it again") from error

    def describe(self, key: str) -> str:
        return "those of each text in turn" if key == "pieces" else "how many each text has"

    def read(self, strings: list[bytes], name: str) -> Parts:
        rows = list(map(self._processor.encode_as_pieces if self.as_text else self._processor.encode_as_ids, strings))
        pieces = np.array([piece for row in rows for piece in row], object if self.as_text else np.int32)
        return Parts({"lengths": np.fromiter(map(len, rows), np.int32, len(rows))}, {"pieces": pieces})
