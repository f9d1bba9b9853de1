"""The formula of normcheck.h in float64, with gradients that the framework works out."""

import jax
import torch
from torch.nn import functional

import normcheck

FUSIONS = """residual sum row_scale pre_scale pre_bias pre_skip dropout second_input second_output
    gate_before modulate addend silu gelu relu gate_after""".split()  # noqa: SIM905


def wide(tensor, absent=0):
    return absent if tensor is None else tensor.double()


def dropped(tensor, chance, generator):
    mask = torch.rand(tensor.shape, generator=generator, dtype=torch.float64) >= chance
    return tensor * mask / (1 - chance), mask


@normcheck.subject(
    op="layer_norm",
    dtypes=["f64", "f32"],
    accepts=FUSIONS,
    mod_broadcast=["sample", "frame", "token"],
)
def every_stage(
    *,
    x,
    gamma,
    beta,
    eps,
    fusions,
    residual,
    row_scale,
    pre_scale,
    pre_bias,
    pre_skip,
    dropout,
    seed,
    x1,
    gamma1,
    beta1,
    gate,
    mod_scale,
    mod_shift,
    addend,
):
    made = {}
    total, second = wide(x) * wide(row_scale, 1) * wide(pre_scale, 1), wide(x1)
    if "dropout" in fusions:
        generator = torch.Generator().manual_seed(seed)
        total, made["mask"] = dropped(total, dropout, generator)
        if x1 is not None:
            second, made["mask1"] = dropped(second, dropout, generator)
    total = total + wide(pre_bias) + second + wide(pre_skip) + wide(residual)
    if residual is not None or "sum" in fusions:
        made["sum"] = total.to(x.dtype)
    if "gate_before" in fusions:
        total = total * functional.silu(wide(gate))
    centred = total - total.mean(-1, keepdim=True)
    xhat = centred * torch.rsqrt(centred.square().mean(-1, keepdim=True) + eps)
    if "second_output" in fusions:
        made["y1"] = (xhat * wide(gamma1) + wide(beta1)).to(x.dtype)
    y = (xhat * wide(gamma) + wide(beta)) * (1 + wide(mod_scale)) + wide(mod_shift) + wide(addend)
    for activation in fusions & {"silu", "gelu", "relu"}:
        y = getattr(functional, activation)(y)
    if "gate_after" in fusions:
        y = y * functional.silu(wide(gate))
    return {"y": y.to(x.dtype), **made}


@normcheck.subject(op="rms_norm", always="quant_static", y_dtype="e4m3", backward=False)
def torch_fp8(x, gamma, y_scale, eps):
    y = functional.rms_norm(x, x.shape[-1:], gamma, eps)
    return (y / y_scale).clamp(-448, 448).to(torch.float8_e4m3fn)


@normcheck.subject(op="rms_norm", framework="jax", always=["modulate", "gate_after"])
def jax_modulated(x, gamma, mod_scale, mod_shift, gate, eps):
    y = x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + eps) * gamma
    return (y * (1 + mod_scale) + mod_shift) * jax.nn.silu(gate)
