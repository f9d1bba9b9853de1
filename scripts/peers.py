"""The usual ways to check a LayerNorm, timed. It needs PyTorch, and prints seconds for one case."""

import sys
import time
from collections.abc import Callable

import torch
from torch import Tensor


def layer_norm(x: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
    return torch.nn.functional.layer_norm(x, gamma.shape, gamma, beta)


def both_ways(inputs: list[Tensor], dy: Tensor) -> list[Tensor]:
    leaves = [tensor.detach().requires_grad_() for tensor in inputs]
    y = layer_norm(*leaves)
    return [y.detach(), *torch.autograd.grad(y, leaves, dy)]


def usual_script(shape: list[int], device: str) -> None:
    """Random data, the kernel, float64 autograd on the CPU, and assert_close."""
    inputs, dy = [torch.randn(size) for size in (shape, shape[-1], shape[-1])], torch.randn(shape)
    got = both_ways([tensor.to(device) for tensor in inputs], dy.to(device))
    want = both_ways([tensor.double() for tensor in inputs], dy.double())
    for one, other in zip(got, want):
        torch.testing.assert_close(one.cpu().double(), other, atol=1e-2, rtol=1e-2)


def gradcheck(shape: list[int], device: str) -> None:
    sizes = (shape, shape[-1], shape[-1])
    inputs = [
        torch.randn(size, dtype=torch.float64, device=device, requires_grad=True) for size in sizes
    ]
    torch.autograd.gradcheck(layer_norm, inputs)


def seconds_for(check: Callable[[list[int], str], None], shape: list[int], device: str) -> float:
    check([2, 8], device)
    started, count = time.perf_counter(), 0
    while time.perf_counter() - started < 3:
        check(shape, device)
        count += 1
    return (time.perf_counter() - started) / count


if __name__ == "__main__":
    peer = {"script": usual_script, "gradcheck": gradcheck}[sys.argv[1]]
    print(seconds_for(peer, [int(size) for size in sys.argv[2].split(",")], sys.argv[3]))
