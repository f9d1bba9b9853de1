"""flash-linear-attention's norms: gates, gamma by group, and a backward that works from y.

pip install fla-core
normcheck run examples/outside/fla_norms.py
"""

from typing import Any

from fla.modules.norm.fused_norm_gate import layer_norm_gated, rms_norm_gated
from fla.modules.norm.l2norm import l2norm
from fla.modules.norm.layernorm import group_norm
from torch import Tensor

import normcheck

# The library tunes itself for each width, and has other kernels past 512.
ON_GPU: dict[str, Any] = {"device": "cuda", "dtypes": ["f32", "bf16"], "cols": [100, 2048]}


@normcheck.subject(op="rms_norm", always="gate_after", accepts=["residual", "dresidual"], **ON_GPU)
def fla_gated_rms_norm(
    x: Tensor, gamma: Tensor, gate: Tensor, residual: Tensor | None, eps: float
) -> Any:
    return rms_norm_gated(
        x, gate, gamma, None, "swish", residual, prenorm=residual is not None, eps=eps
    )


@normcheck.subject(op="layer_norm", always="gate_after", conventions="sigmoid_gate", **ON_GPU)
def fla_gated_layer_norm(
    x: Tensor, gamma: Tensor, beta: Tensor, gate: Tensor, eps: float
) -> Tensor:
    return layer_norm_gated(x, gate, gamma, beta, "sigmoid", eps=eps)


@normcheck.subject(op="layer_norm", always="row_groups", **ON_GPU)
def fla_group_norm(x: Tensor, gamma: Tensor, beta: Tensor, eps: float) -> Tensor:
    y = group_norm(x.flatten(-2), gamma.flatten(), beta.flatten(), eps=eps, num_groups=len(gamma))
    return y.view_as(x)


@normcheck.subject(op="l2_norm", conventions="backward_from_y", **ON_GPU)
def fla_l2_norm(x: Tensor, eps: float) -> Tensor:
    return l2norm(x, eps)
