"""PyTorch's five norms, on the GPU if there is one.

normcheck run examples/outside/pytorch_ops.py --subject layer_norm
"""

from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

import normcheck

GPU = torch.cuda.is_available()
# On the CPU, statistics may be kept in x's 16-bit dtype.
NARROW = [] if GPU else ["narrow_intermediates"]

subject = partial(
    normcheck.subject,
    device="cuda" if GPU else "cpu",
    dtypes=["f64", "f32", "f16", "bf16"],
)
CALLS = ["optional_affine", "optional_grads", "unaligned"]
ROWS = [*CALLS, "inference", "strided"]
CHANNELS = [*CALLS, "channels_last", "mixed_layouts"]


def skip_refused(x: Tensor, cols: int) -> None:
    if cols == 1 or (GPU and x.dim() > 5):
        raise NotImplementedError("PyTorch refuses groups of one value, and cuDNN over five axes")


@subject(op="layer_norm", accepts=ROWS, conventions=NARROW)
def layer_norm(x: Tensor, axis: int, gamma: Tensor, beta: Tensor, eps: float) -> Tensor:
    return functional.layer_norm(x, x.shape[axis:], gamma, beta, eps)


@subject(op="rms_norm", accepts=ROWS)
def rms_norm(x: Tensor, axis: int, gamma: Tensor, eps: float) -> Tensor:
    return functional.rms_norm(x, x.shape[axis:], gamma, eps)


# It keeps 16-bit statistics beside 16-bit data. `functional` refuses groups of one value.
@subject(op="group_norm", accepts=CHANNELS, conventions=["narrow_intermediates"])
def group_norm(x: Tensor, groups: int, gamma: Tensor, beta: Tensor, eps: float) -> Tensor:
    return torch.group_norm(x, groups, gamma, beta, eps)


@subject(op="instance_norm", accepts=CHANNELS, conventions=["f32_params", *NARROW])
def instance_norm(x: Tensor, cols: int, gamma: Tensor, beta: Tensor, eps: float) -> Tensor:
    skip_refused(x, cols)
    return functional.instance_norm(x, weight=gamma, bias=beta, eps=eps)


@subject(
    op="batch_norm",
    accepts=[*CHANNELS, "inference", "running_stats"],
    conventions=["f32_params", *NARROW],
)
def batch_norm(
    x: Tensor,
    cols: int,
    gamma: Tensor,
    beta: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    training: bool,
    momentum: float,
    eps: float,
) -> Tensor:
    skip_refused(x, cols)
    return functional.batch_norm(x, running_mean, running_var, gamma, beta, training, momentum, eps)


# As after model.half(), where gamma and beta are 16-bit too.
@subject(op="batch_norm", dtypes=["f16", "bf16"], conventions=["narrow_intermediates"])
def batch_norm_16(x: Tensor, cols: int, gamma: Tensor, beta: Tensor, eps: float) -> Tensor:
    skip_refused(x, cols)
    return functional.batch_norm(x, None, None, gamma, beta, True, 0, eps)
