"""Liger-Kernel's modulated RMSNorm, as diffusion transformers use it.

pip install liger-kernel
normcheck run examples/outside/liger_norms.py
"""

from typing import Any

from liger_kernel.ops.modulated_rms_norm import LigerModulatedRMSNormFunction
from torch import Tensor

import normcheck

ON_GPU: dict[str, Any] = {"device": "cuda", "dtypes": ["f32", "bf16"], "cols": [64, 200, 3072]}
MODULATED: dict[str, Any] = {
    "op": "rms_norm",
    "always": "modulate",
    "mod_broadcast": ["sample", "token", "column"],
    **ON_GPU,
}


@normcheck.subject(conventions="narrow_intermediates", **MODULATED)
def liger_modulated_llama(
    x: Tensor, gamma: Tensor, mod_scale: Tensor, mod_shift: Tensor, eps: float
) -> Tensor:
    """As in Llama, the normalized row is rounded to x's dtype before gamma."""
    return LigerModulatedRMSNormFunction.apply(
        x, gamma, mod_scale, mod_shift, eps, 0.0, "llama", False
    )


@normcheck.subject(conventions=["narrow_intermediates", "zero_centered_gamma"], **MODULATED)
def liger_modulated_gemma(x: Tensor, gamma: Tensor, mod_scale: Tensor, eps: float) -> Tensor:
    """As in Gemma, it is rounded after gamma, and so before the modulation."""
    return LigerModulatedRMSNormFunction.apply(x, gamma, mod_scale, None, eps, 1.0, "gemma", False)
