"""The commonest fusions under torch.compile, as peers to time."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import normcheck

DECLARED: dict[str, Any] = {"device": "cuda", "dtypes": "bf16", "conventions": "compiles_per_shape"}
compile_each_shape = torch.compile(dynamic=False)


def add_rms_norm_fp8(x: Tensor, residual: Tensor, gamma: Tensor, step: Tensor, eps: float) -> Any:
    total = x.float() + residual.float()
    y = functional.rms_norm(total, x.shape[-1:], gamma.float(), eps)
    return (y / step).clamp(-448, 448).to(torch.float8_e4m3fn), total.to(x.dtype)


def group_norm_silu(x: Tensor, groups: int, gamma: Tensor, beta: Tensor, eps: float) -> Tensor:
    return functional.silu(functional.group_norm(x, groups, gamma, beta, eps))


def modulated_layer_norm(x: Tensor, scale: Tensor, shift: Tensor, eps: float) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:], eps=eps) * (1 + scale) + shift


def gated_rms_norm(x: Tensor, gate: Tensor, gamma: Tensor, eps: float) -> Tensor:
    return functional.rms_norm(x, x.shape[-1:], gamma, eps) * functional.silu(gate)


ADDED, ACTIVATED, MODULATED, GATED = map(
    compile_each_shape, (add_rms_norm_fp8, group_norm_silu, modulated_layer_norm, gated_rms_norm)
)


@normcheck.subject(
    op="rms_norm",
    always=["residual", "quant_static", "inference"],
    y_dtype="e4m3",
    backward=False,
    **DECLARED,
)
def compiled_add(x: Tensor, residual: Tensor, gamma: Tensor, y_scale: Tensor, eps: float) -> Any:
    return ADDED(x, residual, gamma, y_scale, eps)


@normcheck.subject(op="group_norm", always=["silu", "channels_last"], **DECLARED)
def compiled_silu(x: Tensor, groups: int, gamma: Tensor, beta: Tensor, eps: float) -> Tensor:
    return ACTIVATED(x, groups, gamma, beta, eps)


@normcheck.subject(op="layer_norm", always="modulate", **DECLARED)
def compiled_modulated(x: Tensor, mod_scale: Tensor, mod_shift: Tensor, eps: float) -> Tensor:
    return MODULATED(x, mod_scale, mod_shift, eps)


@normcheck.subject(op="rms_norm", always="gate_after", **DECLARED)
def compiled_gated(x: Tensor, gate: Tensor, gamma: Tensor, eps: float) -> Tensor:
    return GATED(x, gate, gamma, eps)
