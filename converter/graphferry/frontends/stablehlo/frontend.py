"""StableHLO as a front end. A module is no source by itself: TensorFlow's front end calls this for a node."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from graphferry.frontends.stablehlo.reading.module import Block, Tensor
from graphferry.frontends.stablehlo.reading.opening import open_module
from graphferry.frontends.stablehlo.registry import ELEMENTWISE, OPS
from graphferry.frontends.stablehlo.translating.walk import Walk
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.oplib.ranks import ranked, shaped
from graphferry.support.errors import ConversionError, InputError


def _argument(x: Value, parameter: Tensor, what: str) -> Value:
    """Checked against the sizes that the module fixes. Its own assertions check the open ones."""
    if parameter.dtype is None:
        advice = "export it without effects, and with the types of 8 to 64 bits that NumPy has, or bfloat16"
        raise ConversionError(f"{what} is a {parameter.type}, which is not supported.", advice=advice)
    if x.dtype != parameter.dtype:
        raise InputError(f"{what} must be {parameter.type}, but it is {x}.", advice="export the model again")
    x = ranked(x, len(parameter.shape), what)
    return shaped(x, [p.dim(x, axis) if size is None else size for axis, size in enumerate(parameter.shape)], what)


def _platform_index(main: Block, platforms: Sequence[str]) -> Iterator[Value]:
    """A module for several platforms first takes the number of the one that it runs on."""
    if len(platforms) > 1 and main.parameters:
        names = [name.upper() for name in platforms]
        yield p.constant(names.index("CPU") if "CPU" in names else 0, main.parameters[0].dtype)


def translate_module(
    bytecode: bytes, arguments: Sequence[Value | None], platforms: Sequence[str], node: str
) -> list[Value | None]:
    """None stands for an argument that cannot be had, and for each result that depends on one."""
    main = open_module(bytecode)
    arguments, walk = [*_platform_index(main, platforms), *arguments], Walk(main, node)
    for position, (x, parameter) in enumerate(zip(arguments, main.parameters, strict=False)):
        if x is not None:
            walk.known[parameter] = _argument(x, parameter, f"argument {position} of the StableHLO module")
    if len(arguments) != len(main.parameters):
        cause = f"the StableHLO module takes {len(main.parameters)} arguments, but it is given {len(arguments)}."
        raise InputError(cause, advice="export the model again")
    missing, ops = {parameter for parameter in main.parameters if parameter not in walk.known}, []
    for op in main.ops:
        if missing.isdisjoint(op.reads()):
            ops.append(op)
        elif op.results:
            missing.update(op.results)
        else:  # an assertion, which every result has to pass
            return [None] * len(main.results)
    walk.run(ops)
    return [None if tensor in missing else walk.read(tensor) for tensor in main.results]


def supported_ops() -> dict[str, list[str]]:
    families = defaultdict(list)
    for kind, translator in sorted((ELEMENTWISE.all() | OPS.all()).items()):
        families[f"StableHLO {translator.family.replace('_', ' ')}"].append(kind)
    return dict(sorted(families.items()))
