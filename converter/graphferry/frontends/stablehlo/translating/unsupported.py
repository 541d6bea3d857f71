"""What to say of an op that cannot be converted."""

from __future__ import annotations

import re

from graphferry.frontends.stablehlo.reading.module import Op
from graphferry.frontends.stablehlo.registry import find
from graphferry.support.errors import ConversionError

_ADVICE = {
    r"@tf\.call_tf_function": "it is a jax2tf.call_tf; call that TensorFlow function outside jax2tf.convert",
    r"@.*callback.*": "it calls Python; write that step with JAX's own ops",
    r"@(lapack_[sd](get|po)trf|blas_[sd]trsm|(dynamic_)?ducc_fft)": "export the model again with a current JAX",
    r"@lapack_[cz].*": "decompose real matrices, or compute this one outside the model",
    r"@lapack_.*|@Eigh|@Qr": "of the decompositions only LU and Cholesky convert; compute this one outside the model",
    r"@(cu|hip|tpu_|__gpu|mosaic).*": "it is a kernel for an accelerator; export the model for the platform 'cpu'",
    r"stablehlo\.rng.*|@stablehlo\.dynamic_rng.*": "XLA's own generator is not reproduced; use JAX's default keys",
    r"stablehlo\.(all_.*|collective_.*|reduce_scatter|(partition|replica)_id)|sdy\.manual.*|@.*(SPMD|sdy).*": (
        "it works across devices; export the model for one device, without shard_map"
    ),
}


def refusal_of(op: Op) -> ConversionError:
    if find(op.kind) is not None:
        type_ = next(x.type for x in (*op.operands, *op.results) if x.dtype is None)
        advice = "use the types of 8 to 64 bits that NumPy has, or bfloat16"
        return ConversionError(f"{op.kind} on {type_} is not supported.", advice=advice)
    hint = next((text for pattern, text in _ADVICE.items() if re.fullmatch(pattern, op.kind)), None)
    what = f"the custom call {op.kind}" if op.kind.startswith("@") else op.kind
    advice = hint or "export the model without that part (graphferry ops lists what is supported)"
    return ConversionError(f"{what} is not supported.", advice=advice)
