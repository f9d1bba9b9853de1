#!/usr/bin/env python3
"""`watch` on published models: its alarms, its time, and whether it finds a planted fault.

It needs PyTorch, timm and transformers, and downloads the models.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import timm
import torch
import transformers

import normcheck

Step = Callable[[], None]


def loaded(name: str, dtype: Any, batch: int) -> tuple[Any, Step]:
    torch.manual_seed(0)
    tokens = torch.randint(1000, (batch, 64))
    if name == "resnet18":
        images = torch.randn(batch, 3, 224, 224, dtype=dtype)
        net = timm.create_model("resnet18.a1_in1k", pretrained=True).to(dtype).train()
        return net, lambda: torch.nn.functional.cross_entropy(net(images), tokens[:, 0]).backward()
    kind, source = {
        "gpt2": (transformers.AutoModelForCausalLM, "openai-community/gpt2"),
        "t5-small": (transformers.AutoModelForSeq2SeqLM, "google-t5/t5-small"),
    }[name]
    model = kind.from_pretrained(source).to(dtype).train()
    tokens = tokens if dtype == torch.float32 else tokens[:, :8].clone()  # few CPUs do bf16 fast
    return model, lambda: model(tokens, labels=tokens).loss.backward()


def finds_a_planted_fault(model: Any, step: Step, sound: str) -> bool:
    """That layer's y is made 3% too large."""
    layer = model.get_submodule(sound)
    forward = layer.forward
    layer.forward = lambda x: forward(x) * 1.03
    with normcheck.watch(model) as report:
        step()
    return [f.layer for f in report.failures if f.message.startswith("forward")] == [sound]


def check(name: str, dtype: str, batch: int = 2) -> None:
    model, step = loaded(name, getattr(torch, dtype), batch)
    step()
    started = time.perf_counter()
    step()
    plain = time.perf_counter() - started
    with normcheck.watch(model) as report:
        step()
    ratio = (time.perf_counter() - started - plain) / plain
    wrong = {failure.message.split(":")[1].strip() for failure in report.failures}
    found = "found" if finds_a_planted_fault(model, step, report.layers[7].name) else "MISSED"
    print(
        f"{name} {dtype}: {ratio:.1f} times a step of {plain:.2f} s; {len(report.layers)} layers, "
        f"{len(report.failures)} failed{f' in {sorted(wrong)}' * bool(wrong)}; "
        f"the planted fault is {found}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["gpt2", "t5-small", "resnet18"])
    parser.add_argument("--dtype", nargs="*", default=["float32", "bfloat16"])
    parser.add_argument("--batch", type=int, default=2)
    options = parser.parse_args()
    for name in options.models:
        for dtype in options.dtype:
            check(name, dtype, options.batch)


if __name__ == "__main__":
    main()
