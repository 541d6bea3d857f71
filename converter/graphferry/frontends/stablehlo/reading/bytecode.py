"""Read a module with jaxlib's bindings. This runs in a child process, as damaged bytecode can crash them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir._mlir_libs import _jax_mlir_ext
from jaxlib.mlir.dialects import chlo, sdy, stablehlo

from graphferry.frontends.stablehlo.reading.module import Block, Op, Tensor
from graphferry.ir import Array, dtypes
from graphferry.ir.dtypes import DType

_TYPES: dict[str, DType] = {
    "i1": dtypes.BOOL,
    "bf16": dtypes.BFLOAT16,
    "complex<f32>": dtypes.COMPLEX64,
    "complex<f64>": dtypes.COMPLEX128,
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
}
_RECORDS = (
    stablehlo.ConvDimensionNumbers,
    stablehlo.DotDimensionNumbers,
    stablehlo.GatherDimensionNumbers,
    stablehlo.ScatterDimensionNumbers,
)
_ENUMS = (
    stablehlo.ComparisonDirectionAttr,
    stablehlo.ComparisonTypeAttr,
    stablehlo.FftTypeAttr,
    stablehlo.TransposeAttr,
)
_FILE_AND_LINE = re.compile(r'"([^"]+)":(\d+):\d+')


@contextmanager
def deserialized(bytecode: bytes) -> Iterator[Any]:
    """The verified module, inside its context. Raises a ValueError that says what MLIR found wrong."""
    registry, complaints = ir.DialectRegistry(), []
    _jax_mlir_ext.register_dialects(registry)

    def note(diagnostic: Any) -> bool:
        complaints.append(str(diagnostic.message))
        return True

    with ir.Context() as context, ir.Location.unknown():
        context.enable_multithreading(False)
        context.append_dialect_registry(registry)
        context.load_all_available_dialects()
        for dialect in (chlo, sdy, stablehlo):
            dialect.register_dialect(context)
        with context.attach_diagnostic_handler(note):
            try:
                module = stablehlo.deserialize_portable_artifact(context, bytecode)
                module.operation.verify()
            except (ValueError, ir.MLIRError) as error:
                raise ValueError(complaints[0] if complaints else str(error)) from None
        yield module


def tensor_of(type_: Any) -> Tensor:
    if not isinstance(type_, ir.RankedTensorType):
        return Tensor(None, (), str(type_))
    shape = tuple(size if size >= 0 else None for size in type_.shape)
    # An encoding bounds sizes that depend on the data, which then follow rules of their own.
    return Tensor(None if type_.encoding else _TYPES.get(str(type_.element_type)), shape, str(type_))


def _printed_elements(op: Any, dtype: DType) -> Array:
    """The bindings give bfloat16 and complex numbers only as text: the bytes in hex, or else number by number."""
    text, part = op.get_asm(use_local_scope=True).partition("dense<")[2].partition(">")[0], dtypes.real_part(dtype)
    if text.startswith('"'):
        return np.frombuffer(bytes.fromhex(text[3:-1]), dtype)
    numbers = [
        np.array(int(word, 16), f"u{part.itemsize}").view(part)
        if word.startswith("0x")
        else np.array(float(word), part)
        for word in re.findall(r"[-+.\w]+", text)
    ]
    return np.array(numbers, part).view(dtype)


def _elements(attribute: Any) -> Array:
    """One, where all are the same."""
    if str(attribute.type.element_type) == "i1":
        return np.array([attribute[0]] if attribute.is_splat else list(attribute), dtypes.BOOL)
    elements = np.asarray(attribute)
    return np.array(elements.flat[0]) if attribute.is_splat else elements.copy()


def _constant(op: Any) -> Array | None:
    """A scalar, where all its elements are the same."""
    tensor, shape = tensor_of(op.result.type), op.result.type.shape
    if tensor.dtype is None:
        return None
    if not math.prod(shape):
        return np.zeros(shape, tensor.dtype)
    is_printed = tensor.dtype == dtypes.BFLOAT16 or tensor.dtype in dtypes.COMPLEXES
    elements = _printed_elements(op, tensor.dtype) if is_printed else _elements(op.attributes["value"])
    return elements.view(tensor.dtype).reshape(shape if elements.size > 1 else ())


def _plain(attribute: Any) -> Any:
    """As Python's and NumPy's types. What no translator reads becomes its text."""
    if isinstance(attribute, ir.BoolAttr | ir.IntegerAttr | ir.FloatAttr | ir.FlatSymbolRefAttr):
        return attribute.value
    if isinstance(attribute, ir.StringAttr):
        return attribute.value_bytes.decode(errors="replace")
    if isinstance(attribute, ir.DenseI64ArrayAttr | ir.DenseBoolArrayAttr):
        return list(attribute)
    if isinstance(attribute, ir.DenseIntElementsAttr) and isinstance(attribute.type.element_type, ir.IntegerType):
        return np.array(list(attribute)).reshape(attribute.type.shape).tolist()
    if isinstance(attribute, ir.ArrayAttr):
        return [_plain(each) for each in attribute]
    if isinstance(attribute, ir.DictAttr):
        return {each.name: _plain(each.attr) for each in attribute}
    for record in _RECORDS:
        if record.isinstance(attribute):
            names = [name for name, member in vars(record).items() if isinstance(member, property)]
            return {name: getattr(record(attribute), name) for name in names}
    return next((enum(attribute).value for enum in _ENUMS if enum.isinstance(attribute)), None) or str(attribute)


def _block(block: Any, tensors: dict[Any, Tensor]) -> Block:
    def define(values: Any) -> list[Tensor]:
        return [tensors.setdefault(value, tensor_of(value.type)) for value in values]

    parameters, ops = define(block.arguments), []
    *body, terminator = (view.operation for view in block.operations)
    for op in body:
        if op.name == "stablehlo.constant":
            attributes = {"value": _constant(op)}
        else:
            attributes = {name: _plain(op.attributes[name]) for name in op.attributes}
        regions = [_block(region.blocks[0], tensors) for region in op.regions]
        place = _FILE_AND_LINE.search(str(op.location))
        location = f"{place[1]}:{place[2]}" if place else ""
        ops.append(Op(op.name, [tensors[x] for x in op.operands], define(op.results), attributes, regions, location))
    return Block(parameters, ops, [tensors[x] for x in terminator.operands])


def functions_of(module: Any) -> dict[str, Any]:
    ops = (view.operation for view in module.body.operations)
    return {op.attributes["sym_name"].value: op for op in ops if op.name == "func.func"}


def read_functions(bytecode: bytes) -> dict[str, Block] | str:
    """By name; or why they cannot be read."""
    try:
        with deserialized(bytecode) as module:
            return {name: _block(op.regions[0].blocks[0], {}) for name, op in functions_of(module).items()}
    except (LookupError, TypeError, ValueError) as error:
        return str(error)
