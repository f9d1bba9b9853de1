"""The decorator, and what it declares."""

import inspect
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from . import _abi
from ._fusions import FUSED_FIELDS, FUSED_TENSORS, QUANTIZERS, fusion_fields, is_block_format
from ._names import Names, names_of, unknown
from ._tables import CALL_FLAGS, CONVENTIONS, DTYPES, FUSIONS, INPUTS_OF_FLAG, OPS, TENSORS

Function = Callable[..., Any]
Sizes = int | Iterable[int] | None

FRAMEWORKS = ["torch", "jax", "cupy", "numpy"]
PLAIN_TENSORS = [name for name in TENSORS if name not in FUSED_TENSORS]
OFFERED = [*PLAIN_TENSORS, *_abi.SIZE_FIELDS, "op", "training", "eps", "momentum", "axis", "stream"]
# Without a fusion, a parameter such as `mask=None` or `dropout=0.0` is the function's own.
OFFERED_WITH_FUSIONS = [*OFFERED, *FUSED_TENSORS, *FUSED_FIELDS]
X_DTYPES = [name for name, dtype in DTYPES.items() if dtype.for_x]

ALIASES = {alias: name for name, tensor in TENSORS.items() for alias in tensor.aliases.split()}
ALIASES |= {
    f"d{alias}": name
    for name, tensor in TENSORS.items()
    for alias, meaning in ALIASES.items()
    if meaning == tensor.gradient_of
}
# A parameter with a default, such as `scale=1.0`, may be the function's own. It is filled only
# under a name of nc_call, or one of these.
PLAIN_ALIASES = {"weight", "bias", "dweight", "dbias"}

# Every subject that has been declared in this process, in order.
DECLARED: list["Subject"] = []


def parameters(function: Function, offered: list[str]) -> dict[str, str]:
    """The function's parameters that a call can fill, each with its name in nc_call."""
    found: dict[str, str] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        required = (
            parameter.default is parameter.empty and parameter.kind != parameter.VAR_POSITIONAL
        )
        meaning = ALIASES.get(name, name) if required or name in PLAIN_ALIASES else name
        if parameter.kind == parameter.VAR_KEYWORD:
            found.update({other: other for other in offered if other not in found.values()})
        elif meaning in offered:
            found[name] = meaning
        elif required and meaning in OFFERED_WITH_FUSIONS:
            raise TypeError(f"parameter '{name}' is of a fusion; declare that in always or accepts")
        elif required:
            raise TypeError(unknown("parameter", name, offered))
    return found


def listed_sizes(**lists: Sizes) -> dict[str, list[int]]:
    found = {
        name: [operator.index(size) for size in (sizes if isinstance(sizes, Iterable) else [sizes])]
        for name, sizes in lists.items()
        if sizes is not None
    }
    for name, sizes in found.items():
        if min(sizes, default=0) < 1:
            raise ValueError(f"{name} is {sizes}; list sizes from 1 up, or leave it out")
    return found


class Inferred(NamedTuple):
    """As in harness/model/inferred.h."""

    reading: str = ""
    declaration: str = ""
    task_call: str = ""
    fallback: str = ""


NOTHING_INFERRED = Inferred()


@dataclass(eq=False)
class Subject:
    """A function under test. Calling it calls the function."""

    name: str
    function: Function
    framework: str
    device: str
    ops: frozenset[str]
    dtypes: frozenset[str]
    accepts: frozenset[str]
    always: frozenset[str]
    conventions: frozenset[str]
    eps: float
    cols_multiple: int
    max_cols: int
    sizes: dict[str, list[int]]
    own_backward: Function | None
    autograd: bool
    setup: Callable[[], Any] | None
    guard: bool
    fusion_fields: dict[str, int]
    y_limit: float
    # These are for a subject that `wrap` makes.
    is_wrapped: bool = False
    has_no_eps: bool = False
    momentum: float | None = None
    inferred: Inferred = NOTHING_INFERRED

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def backward(self, function: Function) -> Function:
        """A decorator for a backward of your own, in place of autograd's."""
        self.parameters(function)
        self.own_backward, self.autograd = function, False
        return function

    def has_fusions(self) -> bool:
        return bool((self.accepts | self.always) & FUSIONS.keys() or self.fusion_fields["y_dtype"])

    def parameters(self, function: Function) -> dict[str, str]:
        return parameters(function, OFFERED_WITH_FUSIONS if self.has_fusions() else OFFERED)

    def all_always(self) -> frozenset[str]:
        """Those declared, and one that follows from the parameters."""
        lacks_shift = "modulate" in self.accepts | self.always and "mod_shift" not in self.takes()
        return self.always | ({"no_mod_shift"} if lacks_shift else set())

    def takes(self) -> set[str]:
        functions = [self.function, *filter(None, [self.own_backward])]
        return {name for function in functions for name in self.parameters(function).values()}

    def all_conventions(self) -> frozenset[str]:
        """Those declared, and those that follow from the parameters."""
        takes = self.takes()
        has_beta = any("beta" in OPS[op].parameters for op in self.ops)
        implied = {
            "no_saved_stats": self.autograd or not takes & {"mean", "rstd"},
            "no_affine": not takes & {"gamma", "beta"},
            "no_beta": has_beta and "gamma" in takes and "beta" not in takes,
        }
        return self.conventions | {name for name, holds in implied.items() if holds}


def require_parameters(s: Subject) -> None:
    """A function that cannot be told part of the call would fail for no fault of its own."""
    takes, flags = set(s.parameters(s.function).values()), s.accepts | s.always
    needed = {
        "x": (True, "add it"),
        "eps": (not s.eps, "add it, or declare the built-in one, as in eps=1e-6"),
        "groups": (
            "group_norm" in s.ops and len(s.sizes.get("groups", ())) != 1,
            "add it, or declare the built-in number, as in groups=32",
        ),
        "gamma": ("beta" in takes, "add it"),
        "dropout": ("dropout" in flags, "add it, as it is the chance of a drop"),
        "beta1": ("second_output" in flags and "beta" in takes, "add it"),
    }
    for flag in sorted(flags):
        if CALL_FLAGS[flag] in INPUTS_OF_FLAG:
            needed[INPUTS_OF_FLAG[CALL_FLAGS[flag]]] = (True, "add it, or drop the flag")
    for name, (is_needed, remedy) in needed.items():
        if is_needed and name not in takes:
            raise TypeError(f"{s.name} has no parameter '{name}'; {remedy}")
    if s.device != {"cupy": "cuda", "numpy": "cpu"}.get(s.framework, s.device):
        raise ValueError(f"{s.framework} does not run on '{s.device}'; set the other device")
    layouts = sorted(
        flags & {"strided", "channels_last", "mixed_layouts", "unaligned", "streams", "head_views"}
    )
    if s.framework == "jax" and layouts:
        raise ValueError(f"a JAX array cannot be given '{layouts[0]}'; drop the flag")


def subject(
    *,
    op: Names = (),
    ops: Names = (),
    device: str | None = None,
    dtypes: Names = "f32",
    framework: str = "torch",
    accepts: Names = (),
    always: Names = (),
    conventions: Names = (),
    eps: float = 0,
    cols_multiple: int = 0,
    max_cols: int = 0,
    cols: Sizes = None,
    channels: Sizes = None,
    groups: Sizes = None,
    backward: Function | Literal[False] | None = None,
    setup: Callable[[], Any] | None = None,
    name: str | None = None,
    guard: bool = True,
    y_dtype: Names = (),
    y_limit: float = 0,
    scale_format: Names = (),
    scale_block: int | Iterable[int] = (),
    mod_broadcast: Names = (),
    pre_scale_broadcast: Names = (),
    pre_bias_broadcast: Names = (),
    pre_skip_broadcast: Names = (),
) -> Callable[[Function], Subject]:
    """Declares a function as a subject. The fields are those of nc_subject.

    `backward` is autograd's unless it is a function, or False for none. `guard=False` leaves a
    CUDA framework its own allocator.
    """

    def declare(function: Function) -> Subject:
        (library,) = names_of("framework", framework, FRAMEWORKS)
        (place,) = names_of(
            "device", device or ("cuda" if library == "cupy" else "cpu"), ["cpu", "cuda"]
        )
        some_calls = names_of("call flag", accepts, CALL_FLAGS)
        all_calls = names_of("call flag", always, CALL_FLAGS)
        if is_block_format(y_dtype) and not (some_calls | all_calls) & QUANTIZERS:
            all_calls |= {"quant_blocks"}
        broadcasts = mod_broadcast, pre_scale_broadcast, pre_bias_broadcast, pre_skip_broadcast
        declared = Subject(
            name or str(getattr(function, "__name__", "subject")),
            function,
            library,
            place,
            names_of("op", op, OPS) | names_of("op", ops, OPS),
            names_of("dtype", dtypes, X_DTYPES),
            some_calls,
            all_calls,
            names_of("convention", conventions, CONVENTIONS),
            float(eps),
            cols_multiple,
            max_cols,
            listed_sizes(cols=cols, channels=channels, groups=groups),
            backward or None,
            backward is None and library in ("torch", "jax") and not all_calls & QUANTIZERS,
            setup,
            guard,
            fusion_fields(
                y_dtype, scale_format, scale_block, dict(zip(_abi.BROADCAST_FIELDS, broadcasts))
            ),
            float(y_limit),
        )
        if not declared.ops:
            raise ValueError(f'{declared.name} has no op; give one, as in op="rms_norm"')
        require_parameters(declared)
        DECLARED.append(declared)
        return declared

    return declare
