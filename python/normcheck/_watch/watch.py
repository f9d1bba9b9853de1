"""`normcheck.watch`."""

import contextlib
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .._infer.runner import is_module, name_of
from .layers import norm_layers
from .recorder import Recorder, Shared
from .report import Layer, Report


@contextlib.contextmanager
def watch(model: Any, *, calls: int = 4, eps: float | None = None) -> Iterator[Report]:
    """Judges the first `calls` calls of each norm layer of a PyTorch model, forward and backward.

    `eps` is for layers that have theirs in no attribute.
    """
    if not is_module(model) or isinstance(model, type):
        raise TypeError("watch takes a PyTorch module that has been built")
    report = Report()
    recorders = []
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as judges:
        shared = Shared(calls, eps)
        try:
            for name, module in norm_layers(model):
                report.layers.append(Layer(name, name_of(module)))
                recorders.append(Recorder(report.layers[-1], module, shared))
            yield report
        finally:
            # Not sooner, as PyTorch's threads wait for each other whenever one loses its core.
            for recorder in recorders:
                recorder.stop(judges)
            for recorder in recorders:
                recorder.collect()
