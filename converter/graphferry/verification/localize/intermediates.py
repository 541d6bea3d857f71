"""Read the values inside one of our own files, by the source node that each was made for."""

from __future__ import annotations

import tempfile
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from graphferry.ir import Array
from graphferry.runtime.loading import LoadedModel
from graphferry.runtime.ports import from_file_form
from graphferry.support.errors import RunError
from graphferry.targets import ONNX, files_of, target_of


def _origin(name: str) -> str:
    return name.rpartition("/")[0]


def _expose_onnx(path: Path, origins: Collection[str], folder: Path) -> tuple[Path, dict[str, str]]:
    import onnx

    model = onnx.load(path, load_external_data=False)
    nodes = [node for node in model.graph.node if _origin(node.name) in origins and "Sequence" not in node.op_type]
    exposed = {output: _origin(node.name) for node in nodes for output in node.output if output}
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in exposed)
    if len(files_of(path)) > 1:
        onnx.load_external_data_for_model(model, str(path.parent))
    onnx.save(model, folder / "model.onnx", save_as_external_data=len(files_of(path)) > 1)
    return folder / "model.onnx", exposed


def _expose_openvino(path: Path, origins: Collection[str], folder: Path) -> tuple[Path, dict[str, str]]:
    import openvino as ov

    model, exposed = ov.Core().read_model(path, path.with_suffix(".bin")), {}
    for node in model.get_ordered_ops():
        if _origin(node.friendly_name) in origins and node.get_type_name() not in ("Constant", "Result"):
            for output in node.outputs():
                result = ov.op.Result(output)
                result.output(0).set_names(
                    {*output.get_names(), name := f"{node.friendly_name}:exposed{output.get_index()}"}
                )
                model.add_results([result])
                exposed[name] = _origin(node.friendly_name)
    ov.serialize(model, folder / "model.xml")
    return folder / "model.xml", exposed


@dataclass
class Inside:
    values: dict[str, list[Array]]  # by the source node
    outputs: dict[str, Array]  # of the same run, in which the runtime could not fuse the exposed operators


def _inside(model: LoadedModel, exposed: dict[str, str], feeds: dict[str, Array]) -> Inside:
    ports = model._session.metadata.outputs
    try:
        results = model._session.run(model._to_feeds(feeds), list({*exposed, *(port.port for port in ports)}))
    except Exception as error:  # each runtime has many kinds, with no common base
        raise RunError("the model does not run with its inner values exposed.") from error
    found = defaultdict(list)
    for name, origin in exposed.items():
        if isinstance(results[name], np.ndarray):
            found[origin].append(results[name])
    return Inside(dict(found), {port.name: from_file_form(port, results[port.port]) for port in ports})


def values_inside(
    path: Path, device: str, trials: Sequence[dict[str, Array]], origins: Collection[str]
) -> list[Inside]:
    expose = _expose_onnx if target_of(path) is ONNX else _expose_openvino
    with tempfile.TemporaryDirectory(prefix="graphferry-") as folder:
        file, exposed = expose(path, origins, Path(folder))
        model = LoadedModel(file, device)
        return [_inside(model, exposed, feeds) for feeds in trials]
