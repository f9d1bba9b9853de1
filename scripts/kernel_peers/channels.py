"""PyTorch's group, instance and batch norm as peers to time: as they are, and compiled."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import normcheck

DECLARED: dict[str, Any] = {
    "op": ["group_norm", "instance_norm", "batch_norm"],
    "device": "cuda",
    "dtypes": ["f32", "bf16"],
    "accepts": "channels_last",
    "conventions": "compiles_per_shape",
}


def norm(op: str, x: Tensor, groups: int, gamma: Tensor, beta: Tensor, eps: float) -> Tensor:
    if op == "group_norm":
        return functional.group_norm(x, groups, gamma, beta, eps)
    if op == "instance_norm":
        return functional.instance_norm(x, weight=gamma, bias=beta, eps=eps)
    return functional.batch_norm(x, None, None, gamma, beta, True, 0, eps)


COMPILED_NORM = torch.compile(norm, dynamic=False)


@normcheck.subject(**DECLARED)
def eager(op: str, x: Tensor, groups: int, gamma: Tensor, beta: Tensor, eps: float) -> Tensor:
    return norm(op, x, groups, gamma, beta, eps)


@normcheck.subject(**DECLARED)
def compiled(op: str, x: Tensor, groups: int, gamma: Tensor, beta: Tensor, eps: float) -> Tensor:
    return COMPILED_NORM(op, x, groups, gamma, beta, eps)
