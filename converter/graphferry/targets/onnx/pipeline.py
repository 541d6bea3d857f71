"""From simplified IR to IR that has an ONNX lowering for each node. Both lists run from top to bottom."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial

from graphferry.ir import Graph
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives import reductions
from graphferry.passes.lowering.half_steps import round_half_steps
from graphferry.passes.optimizing.rows.narrowing import branch_on_few_rows
from graphferry.passes.pipeline import Pass, run_passes
from graphferry.targets.common import expansions, maths, rearranging
from graphferry.targets.common.finite_images import check_finite_images
from graphferry.targets.common.images import settle_empty_images
from graphferry.targets.common.long_sums import block_long_sums
from graphferry.targets.common.near_norms import hide_near_norms
from graphferry.targets.common.workarounds import Workaround, work_around
from graphferry.targets.onnx.integer_kernels import use_integer_kernels
from graphferry.targets.onnx.legalize import kernels, scatters, string_bytes, string_outputs, strings, words
from graphferry.targets.onnx.workarounds import (
    arithmetic,
    arrays,
    buckets,
    bytes_on_gpus,
    channels,
    empty_on_gpus,
    empty_products,
    empty_reductions,
    floats,
    gathers,
    int64_extremes,
    quantized,
    reciprocals,
    recurrent,
    relu_clips,
    scalar_gelu,
    segment_sums,
    slopes,
    spatial,
    stacked_strings,
)
from graphferry.targets.onnx.workarounds.concat import check_joined_parts
from graphferry.targets.onnx.workarounds.padded_pools import hide_padding_from_pools
from graphferry.targets.onnx.workarounds.sigmoids import spell_out_sigmoids
from graphferry.targets.onnx.workarounds.signed_zeros import keep_signed_zeros
from graphferry.targets.onnx.workarounds.transposed_casts import hide_transposed_casts

WORKAROUNDS = [
    # What ONNX has no operator for.
    expansions.drop_assumption,
    expansions.ranges,
    strings.equal_strings,
    string_bytes.read_strings,
    string_outputs.join_bytes,
    words.join,
    words.rotate,
    buckets.binary_search,
    gathers.gather,
    gathers.in_range,
    floats.erfc,
    # Quicker forms. They are exact themselves, so they go before the repairs of the usual form.
    spatial.shuffle_whole_pixels,
    channels.mean,
    channels.scale_then_add,
    channels.slopes_by_scaling,
    segment_sums.scatter,
    segment_sums.shape_of,
    gathers.single_elements,
    gathers.wrap_by_arithmetic,
    # Integers.
    empty_reductions.padded,
    arithmetic.floor_div,
    arithmetic.floor_mod,
    arithmetic.extreme,
    int64_extremes.by_comparison,
    int64_extremes.word_by_word,
    arithmetic.total,
    arithmetic.left_shift,
    arithmetic.right_shift,
    arithmetic.scatter_extreme,
    # Floats.
    reciprocals.unfused,
    relu_clips.float64_by_clamping,
    scalar_gelu.on_a_vector,
    floats.in_float64,
    floats.leaky_relu,
    slopes.by_halves,
    floats.erf,
    floats.sqrt,
    floats.extreme_of_two,
    floats.extreme,
    empty_products.zeros_for_no_terms,
    floats.log_softmax,
    recurrent.keep_nan,
    quantized.keep_nan,
    # Moving and sorting.
    arrays.reverse_then_slice,
    rearranging.slice_backwards,
    arrays.pad_strings,
    arrays.put_strings,
    arrays.top_k_unsigned,
    arrays.unique_unsigned,
    stacked_strings.copied,
    # Images.
    spatial.convolve_float64,
    spatial.average_float64,
    spatial.pool_numbers,
    # A type that has no kernel is widened once nothing above has a use for it.
    kernels.carry,
    maths.mean_or_nan,  # it writes the mean as it is, so the type must have a kernel by now
]


_OPTIMIZATIONS = {
    "channels": [channels.mean, channels.scale_then_add, channels.slopes_by_scaling],
    "segment_sums": [segment_sums.scatter, segment_sums.shape_of],
}


def workarounds_without(skipped: Collection[str]) -> list[Workaround]:
    left_out = [each for name in skipped for each in _OPTIMIZATIONS.get(name, ())]
    return [each for each in WORKAROUNDS if each not in left_out]


def prepare(graph: Graph, opset: int, skipped: Collection[str], *, for_gpus: bool) -> Graph:
    # On an empty batch, WebGPU's GlobalAveragePool fails, and so does CUDA's BatchNormalization.
    workarounds = workarounds_without([*skipped, "channels"] if for_gpus else skipped)
    passes: list[Pass] = [
        *([] if for_gpus or "rows" in skipped else [branch_on_few_rows]),
        round_half_steps,
        hide_transposed_casts,
        keep_signed_zeros,
        spell_out_sigmoids,
        partial(check_joined_parts, shares_sizes="sizes" not in skipped),
        partial(settle_empty_images, unchecked=spatial.UNCHECKED_WINDOWS),
        *([empty_on_gpus.fill_image_batches] if for_gpus else []),
        *([] if for_gpus or "integer_kernels" in skipped else [use_integer_kernels]),
        hide_near_norms,
        partial(block_long_sums, types=[FLOAT32], pool=reductions.mean),  # its kernel keeps eight partial sums
        partial(check_finite_images, hides_nan=spatial.hides_nan),
    ]
    respelling: list[Pass] = [
        empty_reductions.fill_extremes_of_nothing,
        partial(work_around, workarounds=workarounds),
        hide_padding_from_pools,  # after the workarounds, which look for the convolution behind a pool
    ]
    if opset < 18:
        respelling.append(partial(work_around, workarounds=[scatters.by_sorting(opset), *workarounds]))
    if for_gpus:  # last, as the workarounds write such kernels too
        respelling += [empty_on_gpus.skip_empty_kernels, bytes_on_gpus.expand_bytes_as_int32]
    return run_passes(run_passes(graph, passes), respelling, checks="respelled")
