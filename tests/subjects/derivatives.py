"""PyTorch subjects whose forward values are right, and whose derivatives may not be."""

import functools

import torch
from torch.nn import functional

import normcheck

rms_norm = functools.partial(normcheck.subject, op="rms_norm", dtypes=["f32", "f64"])


def rstd_of(x, eps):
    return torch.rsqrt(x.square().mean(-1, keepdim=True) + eps)


def gradients(dy, x, gamma, rstd):
    xhat, w = x * rstd, dy * gamma
    dx = rstd * (w - xhat * (w * xhat).mean(-1, keepdim=True))
    return dx, (dy * xhat).reshape(-1, x.shape[-1]).sum(0), None


@rms_norm()
def eager(x, gamma, eps):
    return x * rstd_of(x, eps) * gamma


@rms_norm()
def off_the_tape(x, gamma, eps):
    return eager(x, gamma, eps).detach()


@rms_norm()
def off_the_tape_when_wide(x, gamma, eps):
    return eager(x.detach() if x.shape[-1] > 1024 else x, gamma, eps)


@rms_norm(dtypes="bf16")
def not_cast_back(x, gamma, eps):
    return eager(x.float(), gamma.float(), eps)


@rms_norm()
def from_the_storages_start(x, gamma, eps):
    return eager(x.as_strided(x.shape, x.stride(), 0), gamma, eps)


class Saving(torch.autograd.Function):
    """Its rstd is a constant to the backward's own derivative."""

    @staticmethod
    def forward(ctx, x, gamma, eps):
        ctx.save_for_backward(x, gamma)
        ctx.rstd = rstd_of(x, eps)
        return x * ctx.rstd * gamma

    @staticmethod
    def backward(ctx, dy):
        return gradients(dy, *ctx.saved_tensors, ctx.rstd)


class Once(Saving):
    backward = staticmethod(torch.autograd.function.once_differentiable(Saving.backward))


class TwoPaths(Saving):
    @staticmethod
    def backward(ctx, dy):
        x, gamma = ctx.saved_tensors
        return gradients(dy, x, 1 if torch.is_grad_enabled() else gamma, ctx.rstd)


class Shared(torch.autograd.Function):
    """It saves rstd in the class, and not in the context."""

    @staticmethod
    def forward(ctx, x, gamma, eps):
        ctx.save_for_backward(x, gamma)
        Shared.rstd = rstd_of(x, eps)
        return x * Shared.rstd * gamma

    @staticmethod
    def backward(ctx, dy):
        return gradients(dy, *ctx.saved_tensors, Shared.rstd)


def of_function(function):
    return rms_norm(name=function.__name__)(lambda x, gamma, eps: function.apply(x, gamma, eps))


for each in (Saving, Once, TwoPaths, Shared):
    of_function(each)


@normcheck.subject(op="layer_norm", dtypes="f64")
def builtin(x, gamma, beta, eps):
    return functional.layer_norm(x, gamma.shape, gamma, beta, eps)
