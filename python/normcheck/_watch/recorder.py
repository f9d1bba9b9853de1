"""The hooks on one layer. Whatever goes wrong in them is noted, and never reaches the model."""

import contextlib
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._errors import Unclear, describe_exception
from . import gradients
from .call import Call, inputs_of, is_updating, start_call, write_after, write_before
from .hook import Hook
from .judge import Verdict, judge
from .layers import Claim, claim_of
from .margins import margins_of
from .report import Failure, Layer

NARROW_NOTE = "it rounds to 16 bits on the way, so it was judged with narrow_intermediates"


@dataclass
class Shared:
    """By all layers of a model."""

    most_calls: int
    eps: float | None
    zero_centred: dict[type, bool] = field(default_factory=dict)


@dataclass
class Started:
    files: tempfile.TemporaryDirectory[str]
    call: Call
    inputs: dict[str, Any]
    edges: dict[gradients.Edge, str]
    first_node_number: int
    overlaps: bool = False  # with a call in another thread


class Recorder:
    def __init__(self, layer: Layer, module: Any, shared: Shared) -> None:
        self.layer, self.module, self.shared = layer, module, shared
        self.claim: Claim | None = None
        self.lock = threading.Lock()
        self.running: dict[int, Started | None] = {}  # by thread; None for a call that is left out
        self.listeners: list[gradients.Listener] = []
        self.jobs: list[Callable[[], tuple[Verdict, Any]]] = []
        self.verdicts: list[Future[tuple[Verdict, Any]]] = []
        # The user's own hooks may change x and y, so these two lie next to forward.
        self.handles = [
            module.register_forward_pre_hook(Hook(self.before), with_kwargs=True),
            module.register_forward_hook(Hook(self.after), prepend=True),
        ]

    @contextlib.contextmanager
    def noting_trouble(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.layer.leave_unchecked(f"a call, as {describe_exception(error)}")

    def before(self, module: Any, args: Any, kwargs: Any) -> None:
        started = None
        with self.lock:
            self.layer.calls += 1
            if self.layer.calls > self.shared.most_calls:
                self.layer.leave_unchecked(f"calls after the first {self.shared.most_calls}")
            else:
                with self.noting_trouble():
                    started = self.start(module, args, kwargs)
            self.running[threading.get_ident()] = started
            for each in filter(None, self.running.values()):
                each.overlaps |= len(self.running) > 1

    def start(self, module: Any, args: Any, kwargs: Any) -> Started:
        if module is not self.module:
            raise Unclear("a replica made it, as under DataParallel; watch the model on one device")
        claim = self.claim = self.claim or claim_of(module, self.shared.zero_centred)
        self.layer.op = claim.op
        inputs = inputs_of(module, claim, args, kwargs)
        files = tempfile.TemporaryDirectory(prefix="normcheck-")
        call = start_call(module, claim, inputs["x"], Path(files.name), self.shared.eps)
        write_before(call, module, inputs)
        stored = None if is_updating(module) else claim.places.get("running_var")
        margins = margins_of(call, inputs["x"], stored.tensor if stored else None)
        self.layer.notes = margins | self.layer.notes
        edges = gradients.edges_to(inputs)
        return Started(files, call, inputs, edges, gradients.next_node_number())

    def after(self, module: Any, _: Any, result: Any) -> None:
        with self.lock, self.noting_trouble():
            started = self.running.pop(threading.get_ident(), None)
            if started:
                self.finish(started, module, result)

    def finish(self, started: Started, module: Any, result: Any) -> None:
        if started.overlaps and is_updating(module) and "running_var" in started.call.claim.places:
            raise Unclear("another thread updated its running statistics meanwhile")
        y, *others = result if isinstance(result, (tuple, list)) else [result]
        write_after(started.call, module, started.inputs["x"], y)
        submit = self.submitter(started, y)
        try:
            outlets = self.outlets(started, y, others)
        except Unclear as reason:
            started.call.unchecked.append(f"the backward, as {reason}")
            outlets = {}
        if outlets:
            started.call.awaits_backward = True
            self.listeners.append(gradients.Listener(y, outlets, submit))
        else:
            submit({})

    def outlets(self, started: Started, y: Any, others: list[Any]) -> dict[Any, dict[int, str]]:
        if not started.edges:
            return {}
        if y.grad_fn is None:
            raise Unclear("its result is off the autograd tape")
        if any(getattr(other, "requires_grad", False) for other in others):
            raise Unclear("gradients also come in through its other results")
        outlets = gradients.outlets_of(y, started.edges, started.first_node_number)
        if not outlets:
            raise Unclear("it shares a step with an earlier call")
        reached = {role for outlet in outlets.values() for role in outlet.values()}
        for role in set(started.edges.values()) - reached:  # it gets none, which is zeros
            started.call.write(f"d{role}", started.inputs[role].detach() * 0)
        return outlets

    def submitter(self, started: Started, y: Any) -> Callable[[dict[str, Any]], None]:
        """It keeps no tensor alive."""
        call, files = started.call, started.files
        has_16_bits = any(t.element_size() == 2 for t in (y, *started.inputs.values()))
        gate_is_open = "gate" in started.inputs and not hasattr(self.module, "norm_before_gate")

        def judge_and_tidy() -> tuple[Verdict, Any]:
            verdict = judge(call, has_16_bits, gate_is_open)
            if not verdict.wrong:
                files.cleanup()
            return verdict, files

        def submit(found: dict[str, Any]) -> None:
            with self.noting_trouble():
                for name, gradient in found.items():
                    call.write(name, gradient)
                for path in () if found else call.folder.glob("d*.npy"):
                    path.unlink()
                if call.awaits_backward and not found:
                    call.unchecked.append("the backward, as none passed through it in the block")
                for what in call.unchecked:
                    self.layer.leave_unchecked(what)
                self.jobs.append(judge_and_tidy)

        return submit

    def stop(self, judges: Executor) -> None:
        for handle in self.handles:
            handle.remove()
        for listener in self.listeners:
            listener.finish()
        self.verdicts = [judges.submit(job) for job in self.jobs]

    def collect(self) -> None:
        layer = self.layer
        if not layer.calls:
            layer.leave_unchecked("anything, as it was not called")
        for verdict, files in (future.result() for future in self.verdicts):
            for direction in verdict.judged:
                layer.judged[direction] += 1
            if verdict.problem:
                layer.leave_unchecked(f"a call: {verdict.problem}")
            if verdict.is_narrow:
                layer.notes["narrow"] = NARROW_NOTE
            if verdict.wrong and not layer.failure:
                message = "\n".join(verdict.wrong)
                layer.failure = Failure(layer.name, message, verdict.causes, verdict.flags, files)
