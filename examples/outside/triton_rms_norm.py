"""An RMSNorm in Triton, with a program for each row, behind an autograd function."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

import normcheck


@triton.jit
def forward_row(
    x: tl.tensor,
    gamma: tl.tensor,
    y: tl.tensor,
    rstds: tl.tensor,
    cols: tl.tensor,
    eps: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    row, col = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    values = tl.load(x + row * cols + col, col < cols, 0).to(tl.float32)
    rstd = tl.rsqrt(tl.sum(values * values) / cols + eps)
    tl.store(rstds + row, rstd)
    tl.store(y + row * cols + col, values * rstd * tl.load(gamma + col, col < cols, 0), col < cols)


@triton.jit
def backward_row(
    x: tl.tensor,
    gamma: tl.tensor,
    rstds: tl.tensor,
    dy: tl.tensor,
    dx: tl.tensor,
    dgamma: tl.tensor,
    cols: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    row, col = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    rstd = tl.load(rstds + row)
    xhat = tl.load(x + row * cols + col, col < cols, 0).to(tl.float32) * rstd
    given = tl.load(dy + row * cols + col, col < cols, 0).to(tl.float32)
    w = given * tl.load(gamma + col, col < cols, 0)
    tl.store(dx + row * cols + col, rstd * (w - xhat * (tl.sum(w * xhat) / cols)), col < cols)
    tl.atomic_add(dgamma + col, given * xhat, col < cols)


class RMSNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, gamma: Tensor, eps: float) -> Tensor:
        cols = x.shape[-1]
        y, rstds = torch.empty_like(x), x.new_empty(x.numel() // cols, dtype=torch.float32)
        forward_row[(len(rstds),)](x, gamma, y, rstds, cols, eps, triton.next_power_of_2(cols))
        ctx.save_for_backward(x, gamma, rstds)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, Tensor, None]:
        x, gamma, rstds = ctx.saved_tensors
        cols = x.shape[-1]
        dx, dgamma = torch.empty_like(x), rstds.new_zeros(cols)
        backward_row[(len(rstds),)](
            x, gamma, rstds, dy.contiguous(), dx, dgamma, cols, triton.next_power_of_2(cols)
        )
        return dx, dgamma.to(gamma.dtype), None


@normcheck.subject(op="rms_norm", device="cuda", dtypes=["f32", "bf16"], max_cols=8192)
def fused(x: Tensor, gamma: Tensor, eps: float) -> Tensor:
    return RMSNorm.apply(x, gamma, eps)
