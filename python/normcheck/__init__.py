"""Check normalization kernels from PyTorch, Triton, JAX, CuPy and NumPy.

    normcheck.check(MyRMSNorm)

    with normcheck.watch(model) as report:
        model(x).sum().backward()

    @normcheck.subject(op="rms_norm", device="cuda", dtypes=["f32", "bf16"])
    def fused(x, gamma, eps):
        return MyRMSNorm.apply(x, gamma, eps)

`normcheck run my_norm.py` checks it; in pytest, `normcheck.check(fused)` does.
"""

from ._check import Incomplete, check
from ._infer.wrap import wrap
from ._subject import Subject, subject
from ._watch.watch import watch

__all__ = ["Incomplete", "Subject", "check", "subject", "watch", "wrap"]
