"""`convert`, and the converted model that it returns."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphferry.api.conversion import Conversion, open_program
from graphferry.formats.metadata import TensorSpec
from graphferry.support.diagnostics import collecting
from graphferry.support.garbage import collecting_rarely
from graphferry.support.options import InputRequest, Names, PathLike, SaveOptions, SourceOptions
from graphferry.targets import ONNX, OPENVINO

if TYPE_CHECKING:
    import onnx


class Model:
    """A converted model, not yet tied to a format. `graphferry.convert` makes one.

    The methods that write take the flags of `graphferry convert` as keywords: `opset`, `split64`, `allow_float32`,
    `fp16`, `int8_tables`, `rename`, `channels_first` and `check_output`.
    """

    def __init__(self, conversion: Conversion, warnings: list[str]) -> None:
        self._conversion, self._warnings = conversion, warnings

    @property
    def inputs(self) -> list[TensorSpec]:
        """The name, type and shape of each input, in TensorFlow's terms."""
        return [port.spec() for port in self._conversion.metadata.inputs]

    @property
    def outputs(self) -> list[TensorSpec]:
        """The name, type and shape of each output, in TensorFlow's terms."""
        return [port.spec() for port in self._conversion.metadata.outputs]

    @property
    def warnings(self) -> list[str]:
        """What converting, and each writing so far, has warned of."""
        return list(dict.fromkeys(self._warnings))

    @contextmanager
    def _exporting(self) -> Iterator[None]:
        with collecting(passes_on=True) as collected, collecting_rarely():
            yield
        self._warnings += collected

    def save(self, path: PathLike, **flags: Any) -> None:
        """Write ONNX (.onnx) or OpenVINO IR (.xml, with a .bin beside it). On failure, nothing changes."""
        with self._exporting():
            self._conversion.save([Path(path)], SaveOptions(**flags))

    def to_onnx(self, **flags: Any) -> onnx.ModelProto:
        from graphferry.targets.onnx.writing import to_proto

        with self._exporting():
            return to_proto(self._conversion.export(ONNX, SaveOptions(**flags)))

    def to_openvino(self, **flags: Any) -> Any:
        """An `openvino.Model`."""
        from graphferry.targets.openvino.writing import to_model

        with self._exporting():
            return to_model(self._conversion.export(OPENVINO, SaveOptions(**flags)))


def convert(
    source: Any,
    inputs: InputRequest = None,
    outputs: Names = None,
    signature: str | None = None,
    tags: Names = None,
    index_checks: bool = True,
    **flags: Any,
) -> Model:
    """Translate a path, a GraphDef, a tf.function, a concrete function or a Keras model.

    `inputs` is written as on the command line ('ids[batch,26],mask'), or maps names to shapes.
    So is `freeze` ('keep_prob=1'), or maps names to values.
    `custom_ops` maps the names of ops to functions that compute them in TensorFlow ops, or is a file of those.
    The other keywords are `state`, `allow_random` and `skip_pass`.
    """
    options = SourceOptions(
        inputs=inputs, outputs=outputs, signature=signature, tags=tags, index_checks=index_checks, **flags
    )
    with collecting(passes_on=True) as warnings, collecting_rarely():
        return Model(Conversion(open_program(source, options), options), warnings)
