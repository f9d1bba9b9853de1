"""flash-attention's Triton norms: dropout, a row scale, a parallel block and y in its own dtype.

pip install flash-attn
normcheck run examples/outside/flash_attn_norms.py
"""

from typing import Any

import torch
from flash_attn.ops.triton.layer_norm import layer_norm_fn, rms_norm_fn
from torch import Tensor

import normcheck

# The library tunes itself for each width, so a few widths keep a run short.
ON_GPU: dict[str, Any] = {"device": "cuda", "dtypes": ["f32", "bf16"], "cols": [200, 5120]}


@normcheck.subject(
    op="layer_norm",
    always=["dropout", "residual", "dresidual"],
    accepts=["row_scale", "f32_residual"],
    **ON_GPU,
)
def flash_dropout_add(
    x: Tensor,
    gamma: Tensor,
    beta: Tensor,
    residual: Tensor,
    row_scale: Tensor | None,
    dropout: float,
    eps: float,
) -> dict[str, Tensor]:
    y, total, mask, _ = layer_norm_fn(
        x,
        gamma,
        beta,
        residual,
        eps=eps,
        dropout_p=dropout,
        rowscale=row_scale,
        prenorm=True,
        return_dropout_mask=True,
    )
    return {"y": y, "sum": total, "mask": mask}


@normcheck.subject(
    op="rms_norm",
    always=["second_input", "second_output", "residual", "dresidual"],
    accepts="dropout",
    conventions="zero_centered_gamma",
    **ON_GPU,
)
def flash_parallel_block(
    x: Tensor,
    x1: Tensor,
    gamma: Tensor,
    gamma1: Tensor,
    residual: Tensor,
    dropout: float,
    eps: float,
) -> dict[str, Tensor]:
    results = rms_norm_fn(
        x,
        gamma,
        None,
        residual,
        x1,
        gamma1,
        eps=eps,
        dropout_p=dropout,
        prenorm=True,
        zero_centered_weight=True,
        return_dropout_mask=True,
    )
    return dict(zip(["y", "y1", "sum", "mask", "mask1"], results))


@normcheck.subject(op="layer_norm", always="own_y_dtype", y_dtype=["f32", "f16", "bf16"], **ON_GPU)
def flash_out_dtype(
    x: Tensor, gamma: Tensor, beta: Tensor, eps: float, y_dtype: torch.dtype
) -> Tensor:
    return layer_norm_fn(x, gamma, beta, eps=eps, out_dtype=y_dtype)
