"""Scenes for `watch`. tests/test_watch.py runs them in one process, which has PyTorch."""

import copy
import shlex
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import modules
import torch
from torch import nn

import normcheck
from normcheck._check import program


class Block(nn.Module):
    """Its x has a second user, and its y is changed in place."""

    def __init__(self, norm):
        super().__init__()
        self.norm = norm
        for parameter in norm.parameters():
            parameter.data += torch.rand_like(parameter)

    def forward(self, x):
        return x + self.norm(x).relu_()


def model_with(last):
    torch.manual_seed(0)
    norms = [
        nn.BatchNorm2d(6),
        nn.BatchNorm2d(6, momentum=None),
        nn.GroupNorm(2, 6),
        nn.InstanceNorm2d(6),
        nn.LayerNorm((5, 8)),
        modules.LayerNorm2d(6),
        modules.OffsetRMSNorm(8),
        last,
    ]
    return nn.Sequential(nn.Conv2d(3, 6, 1), nn.Dropout(), *map(Block, norms))


def step(model, scale=1.0, dtype=torch.float32):
    torch.manual_seed(1)
    y = model(scale * torch.randn(4, 3, 5, 8, dtype=dtype))
    y.square().sum().backward()
    gradients = [p.grad for p in model.parameters() if p.grad is not None]
    return [y, *gradients, *model.buffers(), torch.get_rng_state()]


def right_layers_pass_and_the_step_keeps_its_bits():
    for is_training in (True, False):
        model = model_with(modules.RMSNorm(8)).train(is_training)
        plain = step(copy.deepcopy(model))
        with normcheck.watch(model) as report:
            watched = step(model)
        assert report.passed and not any(layer.unchecked for layer in report.layers), report
        judged = [layer.judged for layer in report.layers]
        assert judged == [{"forward": 1, "backward": 1}] * 8, judged
        assert all(map(torch.equal, plain, watched))
        assert not any(m._forward_hooks or m._forward_pre_hooks for m in model.modules())


def a_fault_is_found_in_its_layer_and_saved():
    faults = [
        (modules.UncentredLayerNorm(8), "forward", torch.float32),
        (modules.WeightlessRMSNorm(8), "forward", torch.float32),
        (modules.DetachedRMSNorm(8), "backward", torch.float32),
        (modules.DetachedRMSNorm(8), "backward", torch.bfloat16),
    ]
    for number, (faulty, direction, dtype) in enumerate(faults):
        model = nn.Sequential(nn.Conv2d(3, 6, 1), Block(nn.RMSNorm(8)), Block(faulty)).to(dtype)
        with normcheck.watch(model) as report:
            step(model, dtype=dtype)
        (failure,) = report.failures
        assert failure.layer == "2.norm" and failure.message.startswith(direction), report
        assert not report.passed and "FAIL 2.norm" in str(report)
        command = shlex.split(failure.save(f"call {number}"))
        assert subprocess.run([program(), *command[1:]], capture_output=True).returncode == 1


def layers_near_the_edge_are_noted():
    for x, kinds in (
        (torch.randn(4, 8), set()),
        (1e-4 * torch.randn(4, 8), {"eps"}),
        (200 * torch.randn(4, 8), {"squares"}),
        (100 + 0.01 * torch.randn(4, 8), {"mean"}),
    ):
        with normcheck.watch(norm := nn.LayerNorm(8)) as report:
            norm(x)
        assert report.passed and set(report.layers[0].notes) == kinds, report


def a_gate_is_followed():
    norm = modules.GatedRMSNorm(8)
    x, gate = (torch.randn(4, 8, requires_grad=True) for _ in range(2))
    with normcheck.watch(norm) as report:
        norm(x, gate=gate).backward(torch.randn(4, 8))
    assert report.passed and report.layers[0].judged["backward"], report


def a_gradient_penalty_is_no_fault():
    model = nn.Sequential(nn.LayerNorm(8), modules.RMSNorm(8), nn.Linear(8, 8))
    x = torch.randn(4, 8, requires_grad=True)
    with normcheck.watch(model) as report:
        (slope,) = torch.autograd.grad(model(x).square().sum(), x, create_graph=True)
        slope.square().sum().backward()
    assert report.passed and all(layer.judged["backward"] for layer in report.layers), report


def call_in_two_threads(norm):
    """Both calls have begun before either computes."""
    meeting = threading.Barrier(2, timeout=60)

    def wait_for_other(*_):
        meeting.wait()

    with normcheck.watch(norm) as report, ThreadPoolExecutor(2) as threads:
        norm.register_forward_pre_hook(wait_for_other)
        list(threads.map(norm, torch.randn(2, 4, 8)))
    return report


def calls_in_threads_are_kept_apart():
    report = call_in_two_threads(nn.LayerNorm(8))
    assert report.passed and report.layers[0].judged["forward"] == 2, report
    assert call_in_two_threads(modules.UncentredLayerNorm(8)).failures
    report = call_in_two_threads(nn.BatchNorm1d(8))
    assert not report.failures and "another thread" in str(report), report


def replicas_are_not_judged():
    """They share the layer's hooks. DataParallel gives each step's new ones their own tensors."""
    with normcheck.watch(norm := nn.RMSNorm(8)) as report:
        for _ in range(2):
            replica = norm._replicate_for_data_parallel()
            replica.weight = torch.rand(8)
            replica(torch.randn(4, 8))
    assert not report.failures and not report.passed and "DataParallel" in str(report), report


def a_copy_of_the_model_is_not_watched():
    x = torch.randn(4, 8)
    with normcheck.watch(norm := nn.LayerNorm(8)) as report:
        y = norm(x)
        torch.save(norm, "norm.pt")
        for other in copy.deepcopy(norm), torch.load("norm.pt", weights_only=False):
            assert torch.equal(other(x), y)
    assert report.passed and report.layers[0].calls == 1, report


def what_was_not_checked_is_said():
    model = nn.ModuleDict({"odd": modules.Norm(), "idle": nn.RMSNorm(8), "busy": nn.RMSNorm(8)})
    with normcheck.watch(model, calls=1) as report:
        model.odd(torch.randn(2, 8))
    assert not report.passed and "INCOMPLETE" in str(report)
    with normcheck.watch(model, calls=1) as report:
        model.busy(model.busy(model.odd(torch.randn(2, 8))))
    for text in ("say which norm", "was not called", "after the first 1", "none passed through"):
        assert text in str(report), report
