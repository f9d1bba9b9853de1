"""Modules and functions with no adapter, right and wrong."""

import torch
from torch import nn


class RMSNorm(nn.Module):
    def __init__(self, dim, eps=1e-6):
        super().__init__()
        self.eps = eps
        self.scale = nn.Parameter(torch.ones(dim))

    def forward(self, x):
        wide = x.float()
        rstd = torch.rsqrt(wide.square().mean(-1, keepdim=True) + self.eps)
        return (wide * rstd * self.scale.float()).to(x.dtype)


class OffsetRMSNorm(RMSNorm):
    def __init__(self, dim, eps=1e-6):
        super().__init__(dim, eps)
        nn.init.zeros_(self.scale)

    def forward(self, x):
        return nn.functional.rms_norm(x, x.shape[-1:], None, self.eps) * (1 + self.scale)


class GatedRMSNorm(RMSNorm):
    def forward(self, x, gate):
        return super().forward(x * nn.functional.silu(gate))


class LayerNorm2d(nn.LayerNorm):
    def forward(self, x):
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class UncentredLayerNorm(nn.LayerNorm):
    def forward(self, x):
        return nn.functional.rms_norm(x, self.normalized_shape, self.weight, self.eps) + self.bias


class FixedEpsRMSNorm(RMSNorm):
    def forward(self, x):
        return nn.functional.rms_norm(x, x.shape[-1:], self.scale, 1e-6)


class WeightlessRMSNorm(RMSNorm):
    def forward(self, x):
        return nn.functional.rms_norm(x, x.shape[-1:], None, self.eps)


class DetachedRMSNorm(RMSNorm):
    def forward(self, x):
        return x * torch.rsqrt(x.detach().square().mean(-1, keepdim=True) + self.eps) * self.scale


class FrozenBatchNorm2d(nn.Module):
    def __init__(self, n):
        super().__init__()
        self.register_buffer("running_mean", torch.zeros(n))
        self.register_buffer("running_var", torch.ones(n))

    def forward(self, x):
        mean, var = (stored.view(-1, 1, 1) for stored in (self.running_mean, self.running_var))
        return (x - mean) * torch.rsqrt(var + 1e-3)


class Norm(nn.Module):
    def forward(self, x):
        return nn.functional.layer_norm(x, x.shape[-1:])


class SidewaysRMSNorm(nn.Module):
    def forward(self, x):
        return x * torch.rsqrt(x.square().mean(1, keepdim=True) + 1e-6)


class PerHeadRMSNorm(RMSNorm):
    def __init__(self, dim, heads):
        super().__init__(dim)


own_eps = nn.GroupNorm(2, 6, eps=1e-3)
open_eps = nn.RMSNorm(24)
ignored_eps = FixedEpsRMSNorm(24, eps=0.01)


def group_norm(x, num_groups, weight, bias, eps):
    return nn.functional.group_norm(x.contiguous(), num_groups, weight, bias, eps)
