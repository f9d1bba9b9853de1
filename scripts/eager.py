"""PyTorch's channel norms as a peer to time."""

from torch import Tensor
from torch.nn import functional

import normcheck


@normcheck.subject(
    op=["group_norm", "instance_norm", "batch_norm"], device="cuda", dtypes=["f32", "bf16"]
)
def eager(op: str, x: Tensor, groups: int, gamma: Tensor, beta: Tensor, eps: float) -> Tensor:
    if op == "group_norm":
        return functional.group_norm(x, groups, gamma, beta, eps)
    if op == "instance_norm":
        return functional.instance_norm(x, weight=gamma, bias=beta, eps=eps)
    return functional.batch_norm(x, None, None, gamma, beta, True, 0, eps)
