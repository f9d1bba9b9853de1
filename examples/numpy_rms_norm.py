"""An RMSNorm with a backward of its own. For CuPy, change the import and the framework."""

from typing import Any

import numpy as np

import normcheck


@normcheck.subject(
    op="rms_norm", framework="numpy", dtypes=["f64", "f32"], accepts=["strided", "unaligned"]
)
def rms_norm(x: Any, gamma: Any, eps: float) -> Any:
    rstd = 1 / np.sqrt((x * x).mean(-1, keepdims=True) + eps)
    return x * rstd * gamma, rstd


@rms_norm.backward
def gradients(dy: Any, x: Any, gamma: Any, rstd: Any) -> Any:
    xhat, w = x * rstd, dy * gamma
    dx = rstd * (w - xhat * (w * xhat).mean(-1, keepdims=True))
    return dx, (dy * xhat).reshape(-1, x.shape[-1]).sum(0)
