"""GPU subjects that allocate their own outputs, rightly and wrongly."""

import cupy
import torch
import triton
import triton.language as tl

import normcheck


@triton.jit
def row_kernel(x, gamma, y, cols, stored, eps, BLOCK: tl.constexpr):
    row, col = tl.program_id(0), tl.arange(0, BLOCK)
    values = tl.load(x + row * cols + col, col < cols, 0)
    scaled = values * tl.rsqrt(tl.sum(values * values) / cols + eps)
    tl.store(y + row * cols + col, scaled * tl.load(gamma + col, col < cols, 0), col < stored)


def in_triton(name, extra):
    def function(x, gamma, eps, rows, cols):
        y = torch.empty_like(x)
        row_kernel[(rows,)](x, gamma, y, cols, cols + extra, eps, 1024)
        return y

    normcheck.subject(op="rms_norm", device="cuda", max_cols=512, backward=False, name=name)(
        function
    )


in_triton("triton-right", 0)
in_triton("triton-one-too-many", 1)
in_triton("triton-far-too-many", 500)
in_triton("triton-one-too-few", -1)


@normcheck.subject(op="rms_norm", framework="cupy", accepts=["strided", "unaligned", "streams"])
def in_cupy(x, gamma, eps):
    return x / cupy.sqrt((x * x).mean(-1, keepdims=True) + eps) * gamma


@normcheck.subject(op="rms_norm", device="cuda", accepts=["strided", "unaligned", "streams"])
def in_torch(x, gamma, eps):
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + eps) * gamma
