"""From simplified IR to IR that has an OpenVINO lowering for each node. Both lists run from top to bottom."""

from __future__ import annotations

from functools import partial

from graphferry.formats.metadata import Metadata
from graphferry.ir import Graph
from graphferry.ir.dtypes import FLOAT32, FLOAT64, STRING
from graphferry.ir.primitives.lookups import find
from graphferry.passes.lowering.half_steps import round_half_steps
from graphferry.passes.pipeline import Pass, run_passes
from graphferry.targets.common import expansions, maths, rearranging
from graphferry.targets.common.finite_images import check_finite_images
from graphferry.targets.common.images import settle_empty_images
from graphferry.targets.common.long_sums import block_long_sums, mean_row_by_row
from graphferry.targets.common.near_norms import hide_near_norms
from graphferry.targets.common.workarounds import work_around
from graphferry.targets.openvino.legalize.float64 import refuse_lost_digits
from graphferry.targets.openvino.legalize.int64 import bound_sizes, fit_to_32_bits
from graphferry.targets.openvino.legalize.size_limit import limit_sizes
from graphferry.targets.openvino.legalize.size_ratios import divide_sizes_as_integers
from graphferry.targets.openvino.legalize.strings import strings_to_positions
from graphferry.targets.openvino.workarounds import (
    arrays,
    comparisons,
    dividends,
    floats,
    fused_integers,
    gathers,
    integers,
    loops,
    products,
    rounding,
    shifts,
    sorting,
    symbols,
    unique,
    wide_windows,
)
from graphferry.targets.openvino.workarounds.checked_sizes import protect_size_checks
from graphferry.targets.openvino.workarounds.concat import copy_joined_outputs
from graphferry.targets.openvino.workarounds.empty_batches import fill_pooled_batches
from graphferry.targets.openvino.workarounds.fused_constants import unfuse_constants
from graphferry.targets.openvino.workarounds.fused_layers import end_fused_layers
from graphferry.targets.openvino.workarounds.last_digit import keep_last_digits
from graphferry.targets.openvino.workarounds.near_misses import hide_near_misses
from graphferry.targets.openvino.workarounds.quantized import multiply_levels_as_floats
from graphferry.targets.openvino.workarounds.registers import limit_fused_kernels
from graphferry.targets.openvino.workarounds.shared_weights import untie_multiplied_weights

WORKAROUNDS = [
    # What OpenVINO has no operation for.
    expansions.drop_assumption,
    expansions.ranges,
    integers.high_word,
    gathers.in_range,
    gathers.tie_strings,
    floats.erfc,
    # Tensors that are known to be empty, before anything computes on them.
    arrays.unsqueeze_empty,
    arrays.squeeze_empty,
    arrays.concat_empty,
    arrays.reshape_empty,
    arrays.reshape_to_a_zero,
    arrays.transpose_of_ones,
    products.product_of_nothing,
    gathers.gather,
    gathers.repeat_new_axis,
    # Forms that do not load, or lose their shape.
    products.product_of_sizes,
    products.outer_product,
    products.open_batch_of_weights,
    products.bias_for_open_columns,
    products.scale_of_a_dense_image,  # or are slow
    products.sum_that_widens_a_convolution,
    arrays.rank_from_a_constant,
    wide_windows.pad_then_crop,
    dividends.by_the_reciprocal,
    dividends.apart_from_the_reciprocal,
    # Rounding.
    rounding.correctly_rounded,
    rounding.unmerged_product,
    rounding.fmod,
    rounding.half_precision,
    # Integers. A reduction over all axes is given its axes here, which the one of floats needs.
    integers.floor_div,
    integers.floor_mod,
    integers.right_shift,
    shifts.left_by_multiplying,
    shifts.right_by_scaling,
    integers.product,
    integers.reduce,
    integers.convert,
    comparisons.with_zero,
    fused_integers.where,
    fused_integers.unclamped,
    symbols.whole_condition,
    # NaN, infinities and tails.
    floats.on_rows,
    floats.extreme_of_two,
    floats.relu,
    floats.clamp,
    floats.leaky_relu,
    floats.gelu,
    floats.stride_of_one_pixel,
    floats.log_softmax,
    floats.exp,
    floats.power,
    floats.erf,
    floats.softplus,
    floats.extreme,
    maths.log_of_sigmoid,
    maths.mean_or_nan,
    # Moving, sorting and looping.
    arrays.slice_between_both_ends,
    rearranging.slice_backwards,
    arrays.pad_exactly,
    arrays.tile_two_axes_at_a_time,
    arrays.tile_one_channel,
    arrays.arange_of_nothing,
    arrays.squeeze_known_ones,
    sorting.stable_top_k,
    unique.unique_rows,
    loops.while_,
    # Short and unsigned integers are computed in int32 once nothing above has a use for their type.
    integers.in_int32,
]


def lower_strings_and_lookups(graph: Graph) -> Graph:
    has_lookups = any(node.primitive is find for node in graph.walk())
    if not has_lookups and all(value.dtype != STRING for value in graph.values()):
        return graph
    # These are slow to import, and register how their primitives read strings.
    from graphferry.targets.openvino.legalize import lookups, unique_strings  # noqa: F401

    passes: list[Pass] = [
        lookups.batch_string_lookups,
        strings_to_positions,  # strings become int32 positions and bytes
        lookups.hash_integer_lookups,  # the lookups that are left; their keys may be wide
    ]
    return run_passes(graph, passes)


def prepare(graph: Graph, metadata: Metadata, *, allow_float32: bool) -> Graph:
    graph = run_passes(graph, [divide_sizes_as_integers])
    if not allow_float32:
        refuse_lost_digits(graph, metadata)
    passes: list[Pass] = [
        round_half_steps,
        lower_strings_and_lookups,
        multiply_levels_as_floats,  # before the passes that look at layers
        hide_near_norms,
        hide_near_misses,
        keep_last_digits,  # before the guards, whose comparisons are coarse on purpose
        partial(block_long_sums, types=[FLOAT32, FLOAT64], pool=mean_row_by_row),
        bound_sizes,
        limit_sizes,  # once it is known which sizes are within the limit anyway
    ]
    respelling: list[Pass] = [
        partial(fit_to_32_bits, metadata=metadata),  # from here on, every integer fits in 32 bits
        settle_empty_images,
        fill_pooled_batches,
        untie_multiplied_weights,
        copy_joined_outputs,
        partial(check_finite_images, hides_nan=floats.hides_nan),
        protect_size_checks,  # once the guards have added theirs
        partial(work_around, workarounds=WORKAROUNDS),
        products.unfuse_open_sums,  # the workarounds make element-wise steps too
        unfuse_constants,  # the workarounds make reductions too
        end_fused_layers,
        limit_fused_kernels,  # the workarounds lengthen them
    ]
    return run_passes(run_passes(graph, passes), respelling, checks="respelled")
