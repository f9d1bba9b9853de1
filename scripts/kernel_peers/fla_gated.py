"""flash-linear-attention's gated RMSNorm, for `performance.py fused-kernels --peer`."""

from fla.modules.norm.fused_norm_gate import rms_norm_gated
from torch import Tensor

import normcheck


@normcheck.subject(op="rms_norm", always="gate_after", device="cuda", dtypes="bf16")
def fla_gated(x: Tensor, gamma: Tensor, gate: Tensor, eps: float) -> Tensor:
    return rms_norm_gated(x, gate, gamma, None, "swish", eps=eps)
