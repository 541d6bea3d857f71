"""Convolutions, poolings and resizing."""

from __future__ import annotations

from typing import Any

from graphferry.ir import Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives import rearranging, spatial
from graphferry.ir.primitives.spatial import Pads, Sizes
from graphferry.targets.openvino.builder import Builder
from graphferry.targets.openvino.operators import Output
from graphferry.targets.openvino.registry import lowers


def _geometry(pads: Pads, strides: Sizes, **others: Sizes) -> dict[str, Any]:
    before, after = zip(*(spatial.no_pads(len(strides)) if pads == "same" else pads), strict=True)
    sizes = {"pads_begin": before, "pads_end": after, "strides": strides, **others}
    return {"auto_pad": "same_upper" if pads == "same" else "explicit"} | {k: list(v) for k, v in sizes.items()}


def _follows_a_pad(x: Value) -> bool:
    """Whether only steps that OpenVINO may find to do nothing lie between a padding and `x`."""
    while x.node is not None and (op := x.node.primitive) is not rearranging.pad:
        if op.moves is None and op not in (p.convert, p.add, p.sub, p.mul, p.div):
            return False
        x = next((operand for operand in x.node.inputs if operand.const is None), x.node.inputs[0])
    return x.node is not None


def _apart_from_pads(b: Builder, x: Output) -> Output:
    """OpenVINO merges a Pad into the pads of the operation that follows."""
    return b.opaque(x) if _follows_a_pad(b.node.inputs[0]) else x


def _convolve(b: Builder, kind: str, x: Output, weights: Output, groups: int, geometry: dict[str, Any]) -> Output:
    if groups == 1:
        return b.op(kind, x, weights, **geometry)
    outputs, *rest = shapes.static(b.node.inputs[1].dims) or ()
    grouped = b.op("Reshape", weights, b.constant([groups, outputs // groups, *rest]), special_zero=False)
    return b.op(f"Group{kind}", x, grouped, **geometry)


@lowers(spatial.convolve)
def convolve(b: Builder, x: Output, weights: Output, *, groups: int, **geometry: Any) -> Output:
    # Merged pads displace automatic ones, and are forgotten when the stride of a window of one is moved upstream.
    if geometry["pads"] == "same" or set(b.node.inputs[1].dims[2:]) == {1}:
        x = _apart_from_pads(b, x)
    return _convolve(b, "Convolution", x, weights, groups, _geometry(**geometry))


@lowers(spatial.convolve_transposed)
def convolve_transposed(b: Builder, x: Output, weights: Output, *, groups: int, extra: Sizes, **rest: Any) -> Output:
    # OpenVINO caches rearranged weights by their address, and so mixes them up with an equal filter of a Convolution.
    weights = b.opaque(weights)
    return _convolve(b, "ConvolutionBackpropData", x, weights, groups, _geometry(**rest, output_padding=extra))


@lowers(spatial.max_pool)
def max_pool(b: Builder, x: Output, *, window: Sizes, strides: Sizes, pads: Pads) -> Output:
    geometry = _geometry(pads, strides, kernel=window, dilations=(1,) * len(window))
    return b.op("MaxPool", x, rounding_type="floor", index_element_type="i32", axis=0, **geometry)


@lowers(spatial.average_pool)
def average_pool(b: Builder, x: Output, *, window: Sizes, strides: Sizes, pads: Pads) -> Output:
    geometry = _geometry(pads, strides, kernel=window) | {"exclude-pad": True}
    return b.op("AvgPool", _apart_from_pads(b, x) if pads == "same" else x, rounding_type="floor", **geometry)


@lowers(spatial.upsample)
def upsample(b: Builder, x: Output, *, factors: Sizes, linear: bool, half_pixel: bool) -> Output:
    # With half-pixel coordinates and a whole factor, the nearest pixel is never a tie.
    return b.op(
        "Interpolate",
        x,
        b.constant(factors, FLOAT32),
        b.constant(range(2, 2 + len(factors))),
        mode="linear_onnx" if linear else "nearest",
        shape_calculation_mode="scales",
        coordinate_transformation_mode="half_pixel" if half_pixel or not linear else "asymmetric",
        nearest_mode="round_prefer_floor",
        antialias=False,
        pads_begin=[0] * (2 + len(factors)),
        pads_end=[0] * (2 + len(factors)),
        cube_coeff=-0.75,
    )


@lowers(spatial.shuffle_pixels)
def shuffle_pixels(b: Builder, x: Output, *, block_size: int) -> Output:
    return b.op("DepthToSpace", x, block_size=block_size, mode="blocks_first")
