"""Fused norms in NumPy, as a user would write them. TYPO in the environment plants one."""

import math
import os

import ml_dtypes
import numpy as np

import normcheck

TYPO = os.environ.get("TYPO")
E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])


def subject(op="rms_norm", **declared):
    return normcheck.subject(op=op, framework="numpy", dtypes=["f32", "bf16"], **declared)


def wide(tensor):
    return tensor.astype(float)


def rms(x, gamma, eps):
    return wide(x) / np.sqrt(np.square(wide(x)).mean(-1, keepdims=True) + eps) * wide(gamma)


def silu(v):
    return v * np.exp(-np.logaddexp(0, -v))


def blocks_of(y, size):
    blocks = y.reshape(*y.shape[:-1], -1, size)
    return blocks, np.abs(blocks).max(-1, keepdims=True)


def packed_e2m1(values):
    codes = np.abs(np.abs(values)[..., None] - E2M1).argmin(-1) + 8 * (values < 0)
    return (codes[..., ::2] + 16 * codes[..., 1::2]).astype(np.uint8)


@subject(accepts=["silu", "gelu", "relu"])
def activated(x, gamma, eps, fusions):
    y = rms(x, gamma, eps)
    if "silu" in fusions:
        y = silu(y)
    if "gelu" in fusions:
        share = np.vectorize(math.erfc)(-y / math.sqrt(2)) / 2
        y = silu(1.702 * y) / 1.702 if TYPO == "quick-gelu" else y * share
    if "relu" in fusions:
        y = np.maximum(y, 0)
    return y.astype(x.dtype)


@subject(op="group_norm", always="silu")
def group_silu(x, gamma, beta, groups, eps):
    v = wide(x).reshape(len(x), groups, -1)
    mean, var = v.mean(-1, keepdims=True), v.var(-1, keepdims=True)
    if TYPO == "one-pass":
        var = np.square(v.astype("f4")).mean(-1, keepdims=True) - np.square(mean.astype("f4"))
    by_channel = (-1, *[1] * (x.ndim - 2))
    xhat = ((v - mean) / np.sqrt(var + eps)).reshape(x.shape)
    y = xhat * wide(gamma).reshape(by_channel) + wide(beta).reshape(by_channel)
    return silu(y).astype(x.dtype)


@subject(always="gate_after")
def gated_after(x, gamma, gate, eps):
    factor = wide(gate) if TYPO == "raw-gate" else silu(wide(gate))
    return (rms(x, gamma, eps) * factor).astype(x.dtype)


@subject(always="gate_before")
def gated_before(x, gamma, gate, eps):
    return rms(wide(x) * silu(wide(gate)), gamma, eps).astype(x.dtype)


@subject(always="modulate")
def modulated(x, gamma, mod_scale, mod_shift, eps):
    assert mod_scale.shape == (*x.shape[:-1][:1], *[1] * (x.ndim - 2), x.shape[-1])
    if TYPO == "first-sample" and x.ndim > 1:
        mod_shift = mod_shift[:1]
    return (rms(x, gamma, eps) * (1 + wide(mod_scale)) + wide(mod_shift)).astype(x.dtype)


@subject(always="quant_static", y_dtype=["e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz"])
def static_fp8(x, gamma, y_scale, y_dtype, eps):
    top = float(ml_dtypes.finfo(y_dtype).max)
    y = rms(x, gamma, eps)
    if TYPO == "stored-first":
        y = wide(y.astype(x.dtype))
    return np.clip(y / wide(y_scale), -top, top).astype(y_dtype)


@subject(always=["quant_static", "amax"], y_dtype="int8")
def with_amax(x, gamma, y_scale, amax, eps):
    y = rms(x, gamma, eps)
    largest = y.max() if TYPO == "signed" else np.abs(y).max()
    amax[...] = largest if TYPO == "overwritten" else np.maximum(amax, largest)
    lowest = {"symmetric": -127, "short-of-end": -126}.get(TYPO, -128)
    return np.rint(y / wide(y_scale)).clip(lowest, 127).astype("i1")


@subject(always="quant_rows", y_dtype="int8")
def rows_int8(x, gamma, eps):
    y = rms(x, gamma, eps)
    largest = np.abs(y).max(-1, keepdims=True)
    steps = {
        "floor-on-step": np.maximum(largest / 127, 1e-5),
        "high-floor": np.maximum(largest, 0.25) / 127,
        "one-for-zeros": np.where(largest > 0, np.maximum(largest, 1e-12) / 127, 1),
    }.get(TYPO, np.maximum(largest, 1e-6) / 127)
    codes = np.rint(y / steps.astype("f4"))
    if TYPO == "one-code-off":
        codes.reshape(-1)[37::100] += 1
    return {"y": codes.clip(-127, 127).astype("i1"), "y_scale": steps.astype("f4")}


@subject(y_dtype="mxfp8")
def mxfp8(x, gamma, eps):
    blocks, largest = blocks_of(rms(x, gamma, eps), 32)
    steps = 2 ** np.ceil(np.log2(np.maximum(largest / 448, 2.0**-127)))
    return {
        "y": (blocks / steps).reshape(x.shape).astype(ml_dtypes.float8_e4m3fn),
        "y_scale": steps[..., 0].astype(ml_dtypes.float8_e8m0fnu),
    }


@subject(y_dtype="nvfp4")
def nvfp4(x, gamma, global_scale, eps):
    blocks, largest = blocks_of(rms(x, gamma, eps), 16)
    overall = global_scale.item()
    scales = np.minimum(overall * largest / 6, 448).astype(ml_dtypes.float8_e4m3fn)
    steps = wide(scales) / overall
    values = np.divide(blocks, steps, out=np.zeros_like(blocks), where=steps > 0)
    return {"y": packed_e2m1(values.clip(-6, 6).reshape(x.shape)), "y_scale": scales[..., 0]}


@subject(always=["dropout", "second_input"])
def dropped(x, x1, gamma, dropout, seed, eps):
    draws = np.random.default_rng(seed).random((2, *x.shape))
    if TYPO == "rows-alike":
        draws[:] = draws[:, :1]
    if TYPO == "columns-alike":
        draws[..., 1::2] = draws[..., ::2]
    if TYPO == "masks-alike":
        draws[1] = draws[0]
    mask, mask1 = draws >= (dropout / 2 if TYPO == "too-few" else dropout)
    total = (wide(x) * mask + wide(x1) * mask1) / (1 - dropout)
    return {"y": rms(total, gamma, eps).astype(x.dtype), "mask": mask, "mask1": mask1}
