"""Ops that older releases of JAX write, or that it writes for other platforms and for several devices."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from common.jax_models import check_jax, check_text
from jax import lax
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.compiler.xla import xla_data_pb2

MODULE = """
!m = tensor<2x2xf32>
func.func @main(%x: !m, %flag: tensor<i1>) -> (!m, !m, !m, tensor<2x1xf32>, tensor<2x1xi32>, !m, !m, !m) {
  %sharded = stablehlo.custom_call @Sharding(%x) {mhlo.sharding = "{replicated}"} : (!m) -> !m
  %laid = stablehlo.custom_call @LayoutConstraint(%sharded)
    {operand_layouts = [dense<[1, 0]> : tensor<2xindex>], result_layouts = [dense<[0, 1]> : tensor<2xindex>]}
    : (!m) -> !m
  %placed = stablehlo.custom_call @annotate_device_placement(%laid) {has_side_effect = true} : (!m) -> !m
  %erf = stablehlo.custom_call @mhlo.erf(%placed) {mhlo.attributes = {}, mhlo.version = 1 : i64} : (!m) -> !m
  %tan = stablehlo.custom_call @mhlo.tan(%x) {mhlo.attributes = {}, mhlo.version = 1 : i64} : (!m) -> !m
  %logistic = stablehlo.logistic %x : !m
  %top:2 = stablehlo.custom_call @mhlo.topk(%x) {mhlo.attributes = {k = 1 : i64, largest = true}}
    : (!m) -> (tensor<2x1xf32>, tensor<2x1xi32>)
  %chosen = "stablehlo.if"(%flag) ({ stablehlo.return %erf : !m }, { stablehlo.return %tan : !m }) : (tensor<i1>) -> !m
  %factor = stablehlo.cholesky %x, lower = true : !m
  %solved = "stablehlo.triangular_solve"(%factor, %tan)
    {left_side = false, lower = true, unit_diagonal = true, transpose_a = #stablehlo<transpose TRANSPOSE>}
    : (!m, !m) -> !m
  return %erf, %tan, %logistic, %top#0, %top#1, %chosen, %factor, %solved
    : !m, !m, !m, tensor<2x1xf32>, tensor<2x1xi32>, !m, !m, !m
}
"""


@pytest.mark.grid(shapes="static")
def test_module(check):
    def same(x, flag):
        factor = jnp.linalg.cholesky(x)
        solved = lax.linalg.triangular_solve(factor, jnp.tan(x), lower=True, transpose_a=True, unit_diagonal=True)
        chosen = jnp.where(flag, lax.erf(x), jnp.tan(x))
        return lax.erf(x), jnp.tan(x), lax.logistic(x), lax.top_k(x, 1), chosen, factor, solved

    check_text(check, MODULE, same, np.array([[2, 0.5], [0.5, 1]], "float32"), np.array(False))


@pytest.mark.grid(shapes="static")
def test_sharding_constraint(check, rng):
    mesh = jax.sharding.Mesh(jax.devices()[:1], ["data"])
    sharding = jax.NamedSharding(mesh, jax.P("data"))
    check_jax(check, lambda x: lax.with_sharding_constraint(x * 2, sharding), rng.tensor((2, 3)))


@pytest.mark.nightly(shapes="static")
def test_a_node_for_each_op(check, rng):
    """jax2tf wrote these before it had native serialization."""
    kernel = rng.tensor((3, 2, 4), "float16").astype("float32")  # which --fp16 does not round
    dot = xla_data_pb2.DotDimensionNumbers(
        lhs_contracting_dimensions=[1],
        rhs_contracting_dimensions=[1],
        lhs_batch_dimensions=[2],
        rhs_batch_dimensions=[2],
    )
    gather = xla_data_pb2.GatherDimensionNumbers(
        offset_dims=[0, 2], collapsed_slice_dims=[0], start_index_map=[1, 0], index_vector_dim=1
    )
    layout = xla_data_pb2.ConvolutionDimensionNumbers(
        input_batch_dimension=0, input_spatial_dimensions=[1], input_feature_dimension=2,
        kernel_spatial_dimensions=[0], kernel_input_feature_dimension=1, kernel_output_feature_dimension=2,
        output_batch_dimension=2, output_spatial_dimensions=[0], output_feature_dimension=1,
    )  # fmt: skip

    def nodes(x, starts):
        return (
            xla.dot_general(x, xla.sharding(x), dot, use_v2=True),
            xla.gather(x, starts, gather, [1, 3, 2]),
            xla.conv(x, kernel, [2], [[1, 2]], [2], [1], layout, use_v2=True),
        )

    check(nodes, x=rng.tensor((3, 5, 2)), starts=np.array([[0, 1], [4, -2], [1, 7]], "int32"))
