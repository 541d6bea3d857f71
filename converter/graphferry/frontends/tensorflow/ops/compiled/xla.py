"""XLA's ops. JAX writes one XlaCallModule; before that, it wrote a node for each product, convolution and gather."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import DType
from graphferry.oplib.arguments import entries, known_int, known_ints
from graphferry.oplib.einsum import DotDimensions, general_dot
from graphferry.oplib.general_convolution import ConvolutionDimensions, Window, general_convolution
from graphferry.oplib.general_gather import GatherDimensions, general_gather
from graphferry.oplib.ranks import ranked
from graphferry.support.errors import InputError

# The numbers of the fields in xla_data.proto. Those whose names end in "dim" or "dimension" hold one integer.
_DOT = {
    "lhs_contracting_dimensions": 1, "rhs_contracting_dimensions": 2, "lhs_batching_dimensions": 3,
    "rhs_batching_dimensions": 4,
}  # fmt: skip
_GATHER = {
    "offset_dims": 1, "collapsed_slice_dims": 2, "start_index_map": 3, "index_vector_dim": 4,
    "operand_batching_dims": 5, "start_indices_batching_dims": 6,
}  # fmt: skip
_CONVOLUTION = {
    "input_batch_dimension": 7, "input_feature_dimension": 8, "input_spatial_dimensions": 11,
    "kernel_input_feature_dimension": 3, "kernel_output_feature_dimension": 4, "kernel_spatial_dimensions": 6,
    "output_batch_dimension": 9, "output_feature_dimension": 10, "output_spatial_dimensions": 12,
}  # fmt: skip


def _dimension_numbers(node: SourceNode, numbers: Mapping[str, int]) -> dict[str, Any]:
    file, field = descriptor_pb2.FileDescriptorProto(name="xla"), descriptor_pb2.FieldDescriptorProto
    fields = file.message_type.add(name="Dimensions").field
    for name, number in numbers.items():
        label = field.LABEL_OPTIONAL if name.endswith(("dim", "dimension")) else field.LABEL_REPEATED
        fields.add(name=name, number=number, type=field.TYPE_INT64, label=label)
    message_type = message_factory.GetMessages([file], descriptor_pool.DescriptorPool())["Dimensions"]
    try:
        message = message_type.FromString(node.attr("dimension_numbers").s)
    except DecodeError:
        raise InputError("the dimension numbers cannot be read.", advice="export the model again") from None
    return {name: getattr(message, name) for name in numbers}


@translates("XlaDotV2", ignores=["dimension_numbers", "precision_config"])
def dot(lhs: Value, rhs: Value, *, preferred_element_type: DType, node: SourceNode) -> Value:
    return general_dot(lhs, rhs, DotDimensions(**_dimension_numbers(node, _DOT)), preferred_element_type)


@translates("XlaGather", ignores=["dimension_numbers", "indices_are_sorted"])
def gather(x: Value, indices: Value, slice_sizes: Value, *, node: SourceNode) -> Value:
    sizes = entries(slice_sizes, "the slice's shape")
    x, dimensions = ranked(x, len(sizes), "the operand"), GatherDimensions(**_dimension_numbers(node, _GATHER))
    p.check((p.vector(sizes) >= 0) & (p.vector(sizes) <= p.shape_of(x)), "the slice is larger than the operand")
    if dimensions.index_vector_dim < indices.rank:
        length = p.dim(indices, dimensions.index_vector_dim)
        p.check(p.equal(length, len(dimensions.start_index_map)), "an index has the wrong length")
    for axis, paired in zip(dimensions.operand_batching_dims, dimensions.start_indices_batching_dims, strict=True):
        p.check(p.equal(p.dim(x, axis), p.dim(indices, paired)), "the operand and the indices differ in their batch")
    return general_gather(x, indices, sizes, dimensions)


@translates("XlaConvV2", ignores=["dimension_numbers", "precision_config"])
def convolution(
    x: Value,
    kernel: Value,
    strides: Value,
    padding: Value,
    image_dilations: Value,
    kernel_dilations: Value,
    groups: Value,
    *,
    batch_group_count: int,
    preferred_element_type: DType,
    node: SourceNode,
) -> Value:
    dimensions = ConvolutionDimensions(**_dimension_numbers(node, _CONVOLUTION))
    count = len(dimensions.input_spatial_dimensions)
    steps = [
        tuple(known_ints(each, "a stride or dilation") or [1] * count)
        for each in (strides, image_dilations, kernel_dilations)
    ]
    x, kernel = ranked(x, count + 2, "the input"), ranked(kernel, count + 2, "the kernel")
    window, group_count = Window(steps[0], padding, steps[1], steps[2]), known_int(groups, "the number of groups")
    return general_convolution(x, kernel, dimensions, window, group_count, batch_group_count, preferred_element_type)


@translates("XlaSharding", ignores=["sharding", "unspecified_dims"])
def sharding(x: Value) -> Value:
    return x


# The functions of `function_list` are reached only through a custom call, which is refused.
@translates(
    "XlaCallModule",
    ignores=["version", "module", "Sout", "Tout", "disabled_checks", "function_list", "use_shardy_partitioner"],
    is_partial=True,  # a module is a whole model, and most of its results may do without any one input
)
def call_module(arguments: list[Value | None], *, platforms: list[str], node: SourceNode) -> list[Value | None]:
    from graphferry.frontends.stablehlo.frontend import translate_module  # which few models need

    return translate_module(node.attr("module").s, arguments, platforms, node.name)
