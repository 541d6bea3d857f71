"""Tell a Keras 2 file, and make sure that tf-keras can load it without running code from it.

tf-keras has a safe mode, but it does not cover .h5 files, and it imports whichever module a file names.
"""

from __future__ import annotations

import json
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from graphferry.frontends.tensorflow.reading import limits, schema
from graphferry.support.errors import InputError

OWN_OBJECTS = "if you trust the file, load it in Python and pass the model to graphferry.convert"
_MODULES = re.compile(
    r"builtins|(tf_)?keras|(tf_)?keras(\.src)?\.(activations|constraints|engine|initializers|layers|losses|metrics"
    r"|mixed_precision|models|optimizers|regularizers)(\.[a-z][a-z0-9_]*)*"
)
_CALLS_PYTHON = {"Lambda", "__lambda__", "ClassMethod", "InstanceMethod", "InstanceProperty", "TorchModuleWrapper"}
_TYPE_SPECS = {"TensorSpec", "RaggedTensorSpec", "SparseTensorSpec"}
# The functions that a TFOpLambda may name: those that only compute.
_OPERATIONS = re.compile(
    r"(compat\.v1\.)?((__operators__|bitwise|image|linalg|math|nn|signal)\.(?!decode|encode)[a-z]\w*"
    r"|abs|add|argmax|argmin|argsort|boolean_mask|broadcast_to|cast|clip_by_(norm|value)|concat|convert_to_tensor"
    r"|einsum|ensure_shape|expand_dims|eye|fill|gather(_nd)?|identity|linspace|matmul|meshgrid|norm|one_hot"
    r"|(ones|zeros)(_like)?|pad|range|rank|realdiv|reduce_\w+|repeat|reshape|reverse(_sequence)?|roll|scatter_nd"
    r"|searchsorted|sequence_mask|shape|size|slice|sort|split|squeeze|stack|stop_gradient|strided_slice"
    r"|tensor_scatter_nd_\w+|tensordot|tile|transpose|unstack|where|(batch_to_space|space_to_batch)(_nd)?)"
)


def _text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def _member(archive: zipfile.ZipFile, name: str) -> Any:
    if archive.getinfo(name).file_size > limits.KERAS_CONFIG_BYTES:
        raise ValueError(f"its {name} is larger than {limits.KERAS_CONFIG_BYTES:,} bytes")
    return json.loads(archive.read(name))


def saved_version(path: Path) -> str:
    """The release of Keras that wrote the file, or nothing if it does not say."""
    import h5py

    if path.suffix == ".keras":
        with zipfile.ZipFile(path) as archive:
            has_metadata = "metadata.json" in archive.namelist()
            return _text(_member(archive, "metadata.json").get("keras_version", "")) if has_metadata else ""
    with h5py.File(path, "r") as file:
        weights = file.get("model_weights", getlink=True)
        places = [file, file["model_weights"]] if isinstance(weights, h5py.HardLink) else [file]
        return next((_text(each.attrs["keras_version"]) for each in places if "keras_version" in each.attrs), "")


def _entries(config: Any) -> Iterator[dict[str, Any]]:
    pending = [config]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            yield item
        pending.extend(item.values() if isinstance(item, dict) else item if isinstance(item, list) else ())


def _hazard(entry: dict[str, Any]) -> str | None:
    kind, module = str(entry.get("class_name")), entry.get("module")
    if kind.rpartition(">")[2] in _CALLS_PYTHON or str(entry.get("registered_name")) in _CALLS_PYTHON:
        return f"a {kind.strip('_')}, which runs Python"
    if kind == "__typespec__" and str(entry.get("spec_name")) in _TYPE_SPECS:
        module = None if str(module).startswith("tensorflow.python.") else module
    if module is not None and not _MODULES.fullmatch(str(module)):
        return f"an object of the module '{module}'"
    # Whatever the class is called, these settings name something to run or to open.
    if "function" in entry and ("function_type" in entry or not _OPERATIONS.fullmatch(str(entry["function"]))):
        return f"a call of '{str(entry['function'])[:80]}'"
    if entry.keys() & {"method_name", "attr_name"}:
        return "a call of a method"
    if isinstance(entry.get("vocabulary"), str):
        return f"the path of a vocabulary, '{entry['vocabulary']}'"
    if "node_def" in entry:
        op = str(entry["node_def"].get("op")) if isinstance(entry["node_def"], dict) else "that is not named"
        definition = schema.op_definitions().get(op)
        if definition is None or definition.is_stateful or re.search("PyFunc|File", op):
            return f"the op {op}"
    return None


def _links_out(file: Any) -> bool:
    """HDF5 can take a weight from any other file."""
    import h5py

    def is_foreign(name: str, link: Any) -> bool | None:
        item = file[name] if isinstance(link, h5py.HardLink) else None
        return item is None or (isinstance(item, h5py.Dataset) and bool(item.external or item.is_virtual)) or None

    return bool(file.visititems_links(is_foreign))


def refuse_code(path: Path, title: Path) -> None:
    import h5py

    if path.suffix == ".keras":
        with zipfile.ZipFile(path) as archive, archive.open("model.weights.h5") as weights, h5py.File(weights) as file:
            config, links_out = _member(archive, "config.json"), _links_out(file)
        config.pop("compile_config", None)  # the model is loaded without it
    else:
        with h5py.File(path, "r") as file:
            config, links_out = json.loads(_text(file.attrs.get("model_config", "null"))), _links_out(file)
    if config is None:
        raise InputError(f"{title} holds weights only.", advice="save the whole model with model.save")
    refuse_hazards(config, title, links_out=links_out)


def refuse_hazards(config: Any, title: Path, *, links_out: bool = False) -> None:
    if hazard := "a link to another file" if links_out else next(filter(None, map(_hazard, _entries(config))), None):
        raise InputError(
            f"the Keras 2 file {title} cannot be loaded in safe mode: it holds {hazard}.", None, OWN_OBJECTS
        )
