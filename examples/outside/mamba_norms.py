"""Mamba's gated norms, and its norm of a parallel block.

pip install mamba-ssm
normcheck run examples/outside/mamba_norms.py
"""

from typing import Any

from mamba_ssm.ops.triton.layer_norm import layer_norm_fn
from mamba_ssm.ops.triton.layernorm_gated import layernorm_fn, rmsnorm_fn
from torch import Tensor

import normcheck

ON_GPU: dict[str, Any] = {"device": "cuda", "dtypes": ["f32", "bf16"], "cols": [64, 200, 5120]}


@normcheck.subject(op="layer_norm", always="gate_after", **ON_GPU)
def mamba_gated_layer_norm(
    x: Tensor, gamma: Tensor, beta: Tensor, gate: Tensor, eps: float
) -> Tensor:
    return layernorm_fn(x, gamma, beta, gate, eps, norm_before_gate=True)


@normcheck.subject(op="rms_norm", always=["gate_before", "row_groups"], **ON_GPU)
def mamba_gated_rms_norm(x: Tensor, gamma: Tensor, gate: Tensor, eps: float) -> Tensor:
    """The library takes the groups side by side, in one row."""
    y = rmsnorm_fn(
        x.flatten(-2),
        gamma.flatten(),
        None,
        gate.flatten(-2),
        eps,
        group_size=x.shape[-1],
        norm_before_gate=False,
    )
    return y.view_as(x)


@normcheck.subject(
    op="layer_norm",
    always=["second_input", "second_output", "dropout", "residual", "dresidual"],
    **ON_GPU,
)
def mamba_parallel_block(
    x: Tensor,
    x1: Tensor,
    gamma: Tensor,
    beta: Tensor,
    gamma1: Tensor,
    beta1: Tensor,
    residual: Tensor,
    dropout: float,
    eps: float,
) -> dict[str, Tensor]:
    results = layer_norm_fn(
        x,
        gamma,
        beta,
        residual,
        x1,
        gamma1,
        beta1,
        eps,
        dropout,
        prenorm=True,
        return_dropout_mask=True,
    )
    return dict(zip(["y", "y1", "sum", "mask", "mask1"], results))
