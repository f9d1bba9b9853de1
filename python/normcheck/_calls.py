"""Turns an nc_call into a call of a Python function, and its result into the outputs."""

import math
from collections.abc import Callable
from typing import Any

from . import _abi
from ._errors import NoGradient, WrongDtype, WrongResult
from ._fusions import FUSED_TENSORS, QUANTIZERS, field_of, has_fusion
from ._numpy import Differentiable, Framework, Memory, Pullback
from ._subject import ALIASES, PLAIN_TENSORS, Function, Subject
from ._tables import CALL_FLAGS, DTYPES, OPS, TENSORS


def tensors_of(use: str) -> list[str]:
    return [name for name, tensor in TENSORS.items() if tensor.use == use]


LIKE_X = {name for name, tensor in TENSORS.items() if tensor.extent == "x"}
FORWARD_OUTPUTS, UPDATED = tensors_of("output"), tensors_of("updated")
MASKS = ["mask", "mask1"]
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
    extent = TENSORS[name].extent
    if extent == "scalar" or (extent == "scale" and has_fusion(call, "quant_static")):
        shape, strides = [1], [1]
    elif extent in ("parameter", "group", "channel"):
        saved = extent == "group"
        if by_rows:
            first = axis - has_fusion(call, "row_groups")
            shape = [*shape[:axis], *[1] * len(shape[axis:])] if saved else shape[first:]
        else:
            shape = shape[:2] if saved and not op.across_batch else shape[1:2]
        strides = [math.prod(shape[at + 1 :]) for at in range(len(shape))]
    return Memory(tensor.data, tensor.dtype_name(), tuple(shape), tuple(strides), lead)


def outputs_of(call: _abi.Call, tensors: dict[str, Memory]) -> list[str]:
    """Of a forward, in the order of a tuple."""
    given = ["y_scale"] if has_fusion(call, "quant_static") else []
    return [name for name in FORWARD_OUTPUTS if name in tensors and name not in given]


def check_dtype(name: str, value: Any, memory: Memory) -> None:
    """Autograd casts a parameter's gradient, and statistics and masks are the kernel's own. Codes
    may come as plain bytes."""
    dtype, due = str(value.dtype).rpartition(".")[2], DTYPES[memory.dtype].long_name
    as_bytes = dtype == "uint8" and memory.holds_small_floats()
    if name in LIKE_X and name not in MASKS and dtype != due and not as_bytes:
        raise WrongDtype(f"its {name} is {dtype}, where {due} is due")


class Caller:
    def __init__(
        self, subject: Subject, framework: Framework, notes: Callable[[], _abi.FrameworkCall]
    ) -> None:
        self.subject, self.framework, self.notes = subject, framework, notes
        self.parameters = {
            f: subject.parameters(f) for f in (subject.function, subject.own_backward) if f
        }
        # A function that is not told the axis can only mean the last.
        self.last_axis_only = "axis" not in subject.takes()
        # A gradient that only a flag of its name asks for must not make its tensor a leaf.
        undeclared = CALL_FLAGS.keys() - subject.accepts - subject.always
        self.differentiated = [name for name, d in GRADIENTS.items() if d not in undeclared]
        self.tensor_names = list(TENSORS) if subject.has_fusions() else PLAIN_TENSORS
        self.pullbacks: dict[Memory, Pullback] = {}
        # Kept while timing, or every call would get the same memory, which stays in cache.
        self.held_results: dict[Memory, Any] = {}

    def is_timing(self) -> bool:
        return bool(self.notes().timing)

    def is_strict(self) -> bool:
        """The first edition cast any output, and skipped a backward that autograd lacked."""
        return bool(self.notes().edition > 1)

    def tensors(self, call: _abi.Call) -> dict[str, Memory]:
        present = (name for name in self.tensor_names if call.tensor(name).data)
        lead = self.notes().view_lead
        tensors = {name: memory_of(call, name, self.last_axis_only, lead) for name in present}
        self.framework.begin_call({memory.dtype for memory in tensors.values()})
        return tensors

    def arguments(
        self, function: Function, call: _abi.Call, tensors: dict[str, Memory]
    ) -> dict[str, Any]:
        def value(name: str) -> Any:
            if name in TENSORS:
                return self.framework.wrap(tensors[name]) if name in tensors else None
            if name == "y_dtype":
                return self.framework.dtype(tensors["y"].dtype)
            return field_of(call, name)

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
            if self.is_strict():
                check_dtype(name, value, memory)
            if self.is_timing():
                self.framework.wait_for(value)
                self.held_results[memory] = value
            elif memory.holds_small_floats() and value.dtype.itemsize == 1:
                self.framework.store(memory.as_bytes(), value.view(self.framework.dtype("int8")))
            else:
                self.framework.store(memory, value)

    def differentiable(
        self, call: _abi.Call, arguments: dict[str, Any], order: list[str], kept: dict[str, Any]
    ) -> Differentiable:
        def function(leaves: dict[str, Any]) -> list[Any]:
            if has_fusion(call, "dropout"):  # so that a backward's forward draws the same masks
                self.framework.seed(call.seed)
            kept.update(self.apply(self.subject.function, {**arguments, **leaves}, order))
            return [kept[n] for n in DIFFERENTIABLE if n in order and kept.get(n) is not None]

        return function

    def forward(self, call: _abi.Call) -> None:
        subject, tensors = self.subject, self.tensors(call)
        order = outputs_of(call, tensors)
        results: dict[str, Any] = {}
        if not self.is_timing():
            self.pullbacks.clear()
            self.held_results.clear()
        trains = call.training and subject.autograd and not has_fusion(call, *QUANTIZERS)
        with self.framework.running(call.stream, trains):
            arguments = self.arguments(subject.function, call, tensors)
            trained = self.differentiated if trains else []
            leaves = {name: arguments[name] for name in trained if arguments.get(name) is not None}
            self.framework.evaluate(self.differentiable(call, arguments, order, results), leaves)
            updated = [n for n in UPDATED if n in results and (call.training or n == "amax")]
            self.deliver(subject.function, results, tensors, order + updated)

    def forward_again(
        self, call: _abi.Call, tensors: dict[str, Memory], results: dict[str, Any]
    ) -> tuple[Differentiable, dict[str, Any]]:
        """The forward, on copies of what it would write, and the tensors that want a gradient."""
        arguments = self.arguments(self.subject.function, call, tensors)
        for name in DIFFERENTIABLE + UPDATED + MASKS:
            if arguments.get(name) is not None:
                arguments[name] = self.framework.copy(arguments[name])
        leaves = {
            name: arguments[name] for name, gradient in GRADIENTS.items() if gradient in tensors
        }
        results.update({name: arguments.get(name) for name in MASKS})
        return self.differentiable(call, arguments, outputs_of(call, tensors), results), leaves

    def require_same_masks(self, results: dict[str, Any], tensors: dict[str, Memory]) -> None:
        for name in (name for name in MASKS if name in tensors and not self.is_timing()):
            if ((results[name] != 0) != self.framework.wrap(tensors[name])).any():
                raise NotImplementedError("its backward needs masks that follow from `seed`")

    def pullback(self, call: _abi.Call, tensors: dict[str, Memory]) -> Pullback:
        notes = self.notes()
        results: dict[str, Any] = {}
        if has_fusion(call, *QUANTIZERS):
            raise NotImplementedError("autograd cannot differentiate codes")
        try:
            pull = self.framework.pullback(
                *self.forward_again(call, tensors, results),
                again=self.is_timing(),
                create_graph=notes.mode == _abi.CREATE_GRAPH,
            )
        except NoGradient:
            if self.is_strict():
                raise
            raise NotImplementedError("autograd cannot differentiate its result") from None
        self.require_same_masks(results, tensors)
        if notes.stacked:  # the next layer's forward, on values of its own
            function, leaves = self.forward_again(call, tensors, {})
            others = {name: self.framework.other_values(leaf) for name, leaf in leaves.items()}
            self.framework.evaluate(function, others)
        return pull

    def incoming(self, tensors: dict[str, Memory]) -> list[Any]:
        due = (name for name in INCOMING if TENSORS[name].gradient_of in tensors)
        return [self.framework.wrap(tensors[name]) if name in tensors else None for name in due]

    def differentiate(self, call: _abi.Call, tensors: dict[str, Memory]) -> None:
        """Writes the derivatives along the tangents that the call's mode asks for."""
        framework, notes = self.framework, self.notes()
        arrays, places = notes.derivatives.contents, {name: at for at, name in enumerate(TENSORS)}
        function, leaves = self.forward_again(call, tensors, {})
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
        own, tensors = self.subject.own_backward, self.tensors(call)
        due = [name for name in GRADIENTS.values() if name in tensors or name not in FUSED_TENSORS]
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
