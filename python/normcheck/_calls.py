"""Turns an nc_call into a call of a Python function, and its result into the outputs."""

import math
from collections.abc import Callable
from typing import Any

from . import _abi
from ._errors import NoGradient, WrongDtype, WrongResult
from ._numpy import Differentiable, Framework, Memory, Pullback
from ._subject import ALIASES, Function, Subject, parameters
from ._tables import CALL_FLAGS, DTYPES, OPS, TENSORS


def tensors_of(use: str) -> list[str]:
    return [name for name, tensor in TENSORS.items() if tensor.use == use]


LIKE_X = {name for name, tensor in TENSORS.items() if tensor.extent == "x"}
FORWARD_OUTPUTS, UPDATED = tensors_of("output"), tensors_of("updated")
INCOMING = tensors_of("incoming")
DIFFERENTIABLE = [TENSORS[name].gradient_of for name in INCOMING]
GRADIENTS = {TENSORS[name].gradient_of: name for name in tensors_of("gradient")}


def memory_of(call: _abi.Call, name: str, last_axis_only: bool, lead: int) -> Memory:
    """Parameters and statistics take the shapes that frameworks give them."""
    tensor, op = call.tensor(name), OPS[call.op_name()]
    shape, strides = tensor.shape[: tensor.rank], tensor.strides[: tensor.rank]
    axis, by_rows = call.axis, op.by_rows
    if by_rows and last_axis_only:
        shape, strides = [*shape[:axis], math.prod(shape[axis:])], [*strides[:axis], strides[-1]]
    if name not in LIKE_X:
        saved = TENSORS[name].extent == "group"
        if by_rows:
            shape = [*shape[:axis], *[1] * len(shape[axis:])] if saved else shape[axis:]
        else:
            shape = shape[:2] if saved and not op.across_batch else shape[1:2]
        strides = [math.prod(shape[at + 1 :]) for at in range(len(shape))]
    return Memory(tensor.data, tensor.dtype_name(), tuple(shape), tuple(strides), lead)


class Caller:
    def __init__(
        self, subject: Subject, framework: Framework, notes: Callable[[], _abi.FrameworkCall]
    ) -> None:
        self.subject, self.framework, self.notes = subject, framework, notes
        self.parameters = {f: parameters(f) for f in (subject.function, subject.own_backward) if f}
        # A function that is not told the axis can only mean the last.
        self.last_axis_only = "axis" not in subject.takes()
        # A gradient that only a flag of its name asks for must not make its tensor a leaf.
        undeclared = CALL_FLAGS.keys() - subject.accepts - subject.always
        self.differentiated = [name for name, d in GRADIENTS.items() if d not in undeclared]
        self.pullbacks: dict[Memory, Pullback] = {}

    def is_timing(self) -> bool:
        return bool(self.notes().timing)

    def is_strict(self) -> bool:
        """The first edition cast any output, and skipped a backward that autograd lacked."""
        return bool(self.notes().edition > 1)

    def tensors(self, call: _abi.Call) -> dict[str, Memory]:
        present = (name for name in TENSORS if call.tensor(name).data)
        lead = self.notes().view_lead
        return {name: memory_of(call, name, self.last_axis_only, lead) for name in present}

    def arguments(
        self, function: Function, call: _abi.Call, tensors: dict[str, Memory]
    ) -> dict[str, Any]:
        def value(name: str) -> Any:
            if name in TENSORS:
                return self.framework.wrap(tensors[name]) if name in tensors else None
            return call.op_name() if name == "op" else getattr(call, name)

        return {name: value(name) for name in self.parameters[function].values()}

    def apply(
        self, function: Function, arguments: dict[str, Any], order: list[str]
    ) -> dict[str, Any]:
        """The function's results by name. A tuple has them in `order`."""
        result = function(
            **{own: arguments[name] for own, name in self.parameters[function].items()}
        )
        if isinstance(result, dict):
            aliased = {ALIASES[key]: value for key, value in result.items() if key in ALIASES}
            return aliased | {str(key): value for key, value in result.items()}
        return dict(zip(order, result if isinstance(result, (tuple, list)) else [result]))

    def deliver(
        self,
        function: Function,
        results: dict[str, Any],
        tensors: dict[str, Memory],
        due: list[str],
    ) -> None:
        for name in (name for name in due if name in tensors):
            value, memory = results.get(name), tensors[name]
            if value is None and name in self.parameters[function].values():
                continue  # it was handed the output, and wrote it itself
            if value is None or not hasattr(value, "shape"):
                raise WrongResult(
                    f"it gave {type(value).__name__} for {name}, where a tensor is due"
                )
            fits = math.prod(value.shape) == math.prod(memory.shape) and name not in LIKE_X
            if tuple(value.shape) != memory.shape and not fits:
                raise WrongResult(
                    f"its {name} has shape {tuple(value.shape)}, where {memory.shape} is due"
                )
            # Autograd casts a parameter's gradient, and statistics are the kernel's own.
            dtype, due_dtype = str(value.dtype).rpartition(".")[2], DTYPES[memory.dtype].long_name
            if name in LIKE_X and dtype != due_dtype and self.is_strict():
                raise WrongDtype(f"its {name} is {dtype}, where {due_dtype} is due")
            if self.is_timing():
                self.framework.wait_for(value)
            else:
                self.framework.store(memory, value)

    def differentiable(
        self, arguments: dict[str, Any], order: list[str], kept: dict[str, Any]
    ) -> Differentiable:
        def function(leaves: dict[str, Any]) -> list[Any]:
            kept.update(self.apply(self.subject.function, {**arguments, **leaves}, order))
            return [kept[name] for name in DIFFERENTIABLE if kept.get(name) is not None]

        return function

    def forward(self, call: _abi.Call) -> None:
        subject, tensors = self.subject, self.tensors(call)
        order = ["y", *(name for name in FORWARD_OUTPUTS[1:] if name in tensors)]
        results: dict[str, Any] = {}
        if not self.is_timing():
            self.pullbacks.clear()
        with self.framework.running(call.stream, call.training and subject.autograd):
            arguments = self.arguments(subject.function, call, tensors)
            trained = self.differentiated if subject.autograd and call.training else []
            leaves = {name: arguments[name] for name in trained if arguments.get(name) is not None}
            self.framework.evaluate(self.differentiable(arguments, order, results), leaves)
            updated = [name for name in UPDATED if name in results and call.training]
            self.deliver(subject.function, results, tensors, FORWARD_OUTPUTS + updated)

    def forward_again(
        self, call: _abi.Call, tensors: dict[str, Memory]
    ) -> tuple[Differentiable, dict[str, Any]]:
        """The forward, on copies of what it would write, and the tensors that want a gradient."""
        arguments = self.arguments(self.subject.function, call, tensors)
        for name in DIFFERENTIABLE + UPDATED:
            if arguments.get(name) is not None:
                arguments[name] = self.framework.copy(arguments[name])
        leaves = {
            name: arguments[name] for name, gradient in GRADIENTS.items() if gradient in tensors
        }
        order = [name for name in DIFFERENTIABLE if name in tensors]
        return self.differentiable(arguments, order, {}), leaves

    def pullback(self, call: _abi.Call, tensors: dict[str, Memory]) -> Pullback:
        notes = self.notes()
        try:
            pull = self.framework.pullback(
                *self.forward_again(call, tensors),
                again=self.is_timing(),
                create_graph=notes.mode == _abi.CREATE_GRAPH,
            )
        except NoGradient:
            if self.is_strict():
                raise
            raise NotImplementedError("autograd cannot differentiate its result") from None
        if notes.stacked:  # the next layer's forward, on values of its own
            function, leaves = self.forward_again(call, tensors)
            others = {name: self.framework.other_values(leaf) for name, leaf in leaves.items()}
            self.framework.evaluate(function, others)
        return pull

    def incoming(self, tensors: dict[str, Memory]) -> list[Any]:
        return [self.framework.wrap(tensors[n]) if n in tensors else None for n in INCOMING]

    def differentiate(self, call: _abi.Call, tensors: dict[str, Memory]) -> None:
        """Writes the derivatives along the tangents that the call's mode asks for."""
        framework, notes = self.framework, self.notes()
        arrays, places = notes.derivatives.contents, {name: at for at, name in enumerate(TENSORS)}
        function, leaves = self.forward_again(call, tensors)
        tangents = {
            name: framework.from_doubles(arrays.tangents[places[name]], leaf)
            for name, leaf in leaves.items()
        }
        if notes.mode == _abi.DOUBLE_BACKWARD:
            y, found = framework.double_backward(function, leaves, self.incoming(tensors), tangents)
            results = {"y": y} | {GRADIENTS[name]: value for name, value in found.items()}
        else:
            times = 2 if notes.mode == _abi.FORWARD_TWICE else 1
            results = {"y": framework.forward_mode(function, leaves, tangents, times)}
        for name, value in results.items():
            if value is not None and arrays.results[places[name]]:
                framework.to_doubles(value, arrays.results[places[name]])

    def backward(self, call: _abi.Call) -> None:
        own, tensors, due = self.subject.own_backward, self.tensors(call), list(GRADIENTS.values())
        with self.framework.running(call.stream, not own):
            if own:
                self.deliver(
                    own, self.apply(own, self.arguments(own, call, tensors), due), tensors, due
                )
                return
            if self.notes().mode > _abi.CREATE_GRAPH:
                self.differentiate(call, tensors)
                return
            # Only the backward is to be timed, so then the warm-up's forward is kept.
            pull = self.pullbacks.get(tensors["x"]) if self.is_timing() else None
            pull = pull or self.pullback(call, tensors)
            if self.is_timing():
                self.pullbacks[tensors["x"]] = pull
            found = pull(self.incoming(tensors))
            for name, value in found.items():
                if value is None and self.is_strict():
                    raise NoGradient(f"autograd gives no gradient for {name}")
            results = {GRADIENTS[name]: value for name, value in found.items()}
            self.deliver(self.subject.function, results, tensors, due)
