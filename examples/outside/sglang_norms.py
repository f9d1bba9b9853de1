"""SGLang's Triton norms: group norm with SiLU, and RMSNorm into fp8 with e8m0 scales.

pip install sglang
normcheck run examples/outside/sglang_norms.py
"""

from sglang.kernels.ops.diffusion.norm.group_norm_silu_triton import triton_group_norm_silu
from sglang.kernels.ops.layernorm.rmsnorm_fp8_e8m0 import rmsnorm_fp8_e8m0_quant
from torch import Tensor

import normcheck


@normcheck.subject(
    op="group_norm", device="cuda", dtypes=["f32", "bf16"], always="silu", backward=False
)
def sglang_group_norm_silu(
    x: Tensor, gamma: Tensor, beta: Tensor, groups: int, eps: float
) -> Tensor:
    if x.ndim > 5:
        raise NotImplementedError("past five axes, the library hands the call to PyTorch")
    return triton_group_norm_silu(x, gamma, beta, groups, eps)


@normcheck.subject(
    op="rms_norm",
    device="cuda",
    dtypes="bf16",
    y_dtype="mxfp8",
    scale_block=128,
    cols=[128, 896, 7168],
)
def sglang_rms_norm_fp8(x: Tensor, gamma: Tensor, eps: float) -> dict[str, Tensor]:
    rows = x.view(-1, x.shape[-1])
    (codes, scales), _ = rmsnorm_fp8_e8m0_quant(rows, gamma, eps)
    by_column = scales.view(-1, len(rows))
    return {"y": codes.view_as(x), "y_scale": by_column.T}
