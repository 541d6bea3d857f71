"""Small wrong changes to a converted file. Each mutant has one."""

import re
import shutil
from collections import defaultdict
from functools import partial
from xml.etree import ElementTree

import numpy as np
import onnx
from onnx import numpy_helper

KINDS = ("constant", "weight row", "operator", "axis", "bound")

# The names of both formats.
SWAPS = {
    "Add": "Sub", "Sub": "Add", "Mul": "Div", "Div": "Mul", "Max": "Min", "Min": "Max", "Relu": "Abs",
    "Tanh": "Sigmoid", "Sigmoid": "Tanh", "Sqrt": "Abs", "Log": "Sqrt", "Exp": "Cosh", "Erf": "Tanh", "Neg": "Abs",
    "Less": "LessOrEqual", "LessOrEqual": "Less", "Greater": "GreaterOrEqual", "GreaterOrEqual": "Greater",
    "And": "Or", "Or": "And", "ReduceSum": "ReduceMax", "ReduceMean": "ReduceSum", "ReduceMax": "ReduceMin",
    "Softmax": "LogSoftmax", "Elu": "Relu", "Floor": "Ceil", "GlobalAveragePool": "GlobalMaxPool",
}  # fmt: skip
IR_SWAPS = SWAPS | {
    "Add": "Subtract", "Subtract": "Add", "Multiply": "Divide", "Divide": "Multiply", "Maximum": "Minimum",
    "Minimum": "Maximum", "ReLU": "Abs", "Less": "LessEqual", "LessEqual": "Less", "Greater": "GreaterEqual",
    "GreaterEqual": "Greater", "LogicalAnd": "LogicalOr", "LogicalOr": "LogicalAnd", "Floor": "Ceiling",
    "Negative": "Abs",
}  # fmt: skip
BOUNDED = re.compile(r"Clip|(Max|Min)(imum)?|(Less|Greater).*|Equal|(Strided)?Slice|Bucketize|SearchSorted")
WITH_AXES = re.compile(r"Reduce.*|CumSum|MVN|Transpose")


def _kind_of(array, readers):
    """`readers` are the operators that read the constant, each with the position at which it does."""
    if array.dtype.kind == "f" and array.size >= 16 and max(array.shape) < array.size:
        return "weight row"
    if any(WITH_AXES.fullmatch(op) and position for op, position in readers):
        return "axis"
    return "bound" if any(BOUNDED.fullmatch(op) for op, _ in readers) else "constant"


def _nudged(number, rng):
    """An integer by one, and a float by 5%."""
    sign = int(rng.choice([-1, 1]))
    if isinstance(number, int):
        return number + sign if abs(number) < 2**31 - 1 else 64
    return number + sign * 0.05 * (abs(number) or 1)


def _changed(array, kind, rng):
    array = array.copy()
    if kind == "weight row":
        rows = array.reshape(next(size for size in array.shape if size > 1), -1)
        rows[rng.integers(len(rows))] += 0.05 * (array.std() or 1) * rng.standard_normal(rows.shape[1])
    elif kind == "axis" and array.size > 2:
        array[-2:] = array[[-1, -2]]
    else:
        place = rng.integers(array.size)
        with np.errstate(over="ignore"):  # the largest float becomes infinite
            array.flat[place] = np.array(_nudged(array.flat[place].item(), rng)).astype(array.dtype)
    return array


def _onnx_graphs(graph):
    yield graph
    for attribute in (attribute for node in graph.node for attribute in node.attribute if attribute.HasField("g")):
        yield from _onnx_graphs(attribute.g)


def _onnx_sites(path):
    """The kind, name and change of each site, and a function that saves the changed model."""
    model, sites, readers = onnx.load(path), [], defaultdict(list)

    def change_tensor(tensor, kind, rng):
        tensor.CopyFrom(numpy_helper.from_array(_changed(numpy_helper.to_array(tensor), kind, rng), tensor.name))

    def change_field(message, field, rng):
        setattr(message, field, _nudged(getattr(message, field), rng))

    graphs = list(_onnx_graphs(model.graph))
    for node in (node for graph in graphs for node in graph.node):
        for position, name in enumerate(node.input):
            readers[name].append((node.op_type, position))
        if node.op_type in SWAPS:
            sites.append(("operator", node.name, lambda rng, n=node: setattr(n, "op_type", SWAPS[n.op_type])))
        for attribute in node.attribute:
            if attribute.name == "axis":
                sites.append(("axis", node.name, partial(change_field, attribute, "i")))
            elif attribute.HasField("f"):
                sites.append(("constant", f"{node.name}.{attribute.name}", partial(change_field, attribute, "f")))
    for tensor in (tensor for graph in graphs for tensor in graph.initializer):
        if (array := numpy_helper.to_array(tensor)).size and array.dtype.kind in "fi":
            kind = _kind_of(array, readers[tensor.name])
            sites.append((kind, f"{tensor.name} of {readers[tensor.name][:2]}", partial(change_tensor, tensor, kind)))
    return sites, partial(onnx.save, model)


def _ir_sites(path):
    tree, weights, sites = ElementTree.parse(path), bytearray(path.with_suffix(".bin").read_bytes()), []

    def change_constant(data, array, kind, rng):
        # Equal constants share their bytes, so the changed one gets its own.
        weights.extend(bytes(-len(weights) % 64))
        data.set("offset", str(len(weights)))
        weights.extend(_changed(array, kind, rng).tobytes())

    def change_attribute(data, name, kind, rng):
        data.set(name, str(_nudged(kind(data.get(name)), rng)))

    def save(file):
        tree.write(file)
        file.with_suffix(".bin").write_bytes(weights)

    for graph in (element for element in tree.iter() if element.find("layers") is not None):
        layers, readers = {layer.get("id"): layer for layer in graph.find("layers")}, defaultdict(list)
        for edge in graph.find("edges"):
            readers[edge.get("from-layer")].append((layers[edge.get("to-layer")].get("type"), int(edge.get("to-port"))))
        for key, layer in layers.items():
            op, name, data = layer.get("type"), layer.get("name"), layer.find("data")
            attributes = {} if data is None else data.attrib
            if op in IR_SWAPS:
                sites.append(("operator", name, lambda rng, each=layer, op=op: each.set("type", IR_SWAPS[op])))
            for attribute, kind, number in (("axis", "axis", int), ("max", "bound", float), ("eps", "constant", float)):
                if attribute in attributes:
                    sites.append((kind, name, partial(change_attribute, data, attribute, number)))
            dtype = {"f32": "float32", "i32": "int32", "i64": "int64"}.get(attributes.get("element_type"))
            if op == "Const" and dtype and (size := int(attributes["size"])):
                start, shape = int(attributes["offset"]), list(map(int, re.findall(r"\d+", attributes["shape"])))
                array = np.frombuffer(bytes(weights[start : start + size]), dtype).reshape(shape)
                kind = _kind_of(array, readers[key])
                sites.append((kind, f"{name} of {readers[key][:2]}", partial(change_constant, data, array, kind)))
    return sites, save


def write_mutants(path, folder, per_kind, rng):
    """Yields the kind, site and file of up to `per_kind` mutants of each kind, at sites that are drawn at random."""
    find = _onnx_sites if path.suffix == ".onnx" else _ir_sites
    kinds = [kind for kind, _, _ in find(path)[0]]
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for kind in KINDS:
        for index in rng.permutation([i for i, each in enumerate(kinds) if each == kind])[:per_kind]:
            sites, save = find(path)
            _, site, change = sites[index]
            change(rng)
            save(file := folder / f"{index}{path.suffix}")
            yield kind, site, file
