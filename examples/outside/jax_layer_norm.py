"""A LayerNorm in JAX, whose backward comes from jax.vjp."""

import jax
from jax import Array

import normcheck


@normcheck.subject(
    op="layer_norm",
    framework="jax",
    device="cuda" if jax.default_backend() == "gpu" else "cpu",
    dtypes=["f32", "bf16"],
)
@jax.jit
def layer_norm(x: Array, gamma: Array, beta: Array, eps: float) -> Array:
    wide = x.astype("float32")
    deviation = wide - wide.mean(-1, keepdims=True)
    rstd = jax.lax.rsqrt((deviation * deviation).mean(-1, keepdims=True) + eps)
    return (deviation * rstd * gamma.astype("float32") + beta.astype("float32")).astype(x.dtype)
