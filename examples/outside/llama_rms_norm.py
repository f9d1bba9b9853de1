"""RMSNorm as Llama has it: the normalized value is rounded to x's dtype before it is scaled."""

import torch
from torch import Tensor

import normcheck


@normcheck.subject(
    op="rms_norm",
    device="cuda" if torch.cuda.is_available() else "cpu",
    dtypes=["f32", "f16", "bf16"],
    conventions=["narrow_intermediates"],  # without this it fails, and the report names the flag
)
def llama(x: Tensor, gamma: Tensor, eps: float) -> Tensor:
    wide = x.float()
    return gamma * (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + eps)).to(x.dtype)
