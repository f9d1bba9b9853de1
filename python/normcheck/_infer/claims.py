"""What a thing says of itself by its names, bases, docstrings, attributes and initial values."""

import re
import sys
from typing import Any

from .._errors import Unclear
from .layout import Shape
from .runner import is_module, name_of
from .vocabulary import (
    ACTIVATION_NAMES,
    SETTING_NAMES,
    first_match,
    named_in,
    op_named,
    spatial_axes_named,
    words_of,
)


def names_of_kind(thing: Any) -> list[str]:
    """Its own name, and then those of its bases."""
    kind = thing if isinstance(thing, type) else type(thing)
    return [name_of(thing), *(base.__name__ for base in kind.__mro__[1:])]


def op_by_name(thing: Any) -> str | None:
    return next(filter(None, map(op_named, names_of_kind(thing))), None)


def norms_inside(module: Any) -> list[Any]:
    return [inner for inner in module.modules() if inner is not module and op_by_name(inner)]


def docstring_says_rms(thing: Any) -> bool:
    """T5 and its kin call their RMS norm a LayerNorm, and say so."""
    parts = (thing, getattr(thing, "__init__", None), getattr(thing, "forward", None))
    text = " ".join(" ".join((part.__doc__ or "").split()) for part in parts if part)
    return bool(re.search(r"\bRMS|(?i:root mean square|no subtraction of (the )?mean)", text))


def spatial_axes(thing: Any, module: Any) -> int | None:
    parts = [thing, *(norms_inside(module) if module is not None else ())]
    names = (name for part in parts for name in names_of_kind(part))
    return next(filter(None, map(spatial_axes_named, names)), None)


def says_channels_first(thing: Any, module: Any) -> bool:
    if re.search(r"\b[123] d\b|channel|nchw", words_of(name_of(thing))):
        return True
    attributes = vars(module) if module is not None else {}
    named = {"dim": 1, "axis": 1, "data_format": "channels_first"}
    return any(type(attributes.get(k)) is type(v) and attributes[k] == v for k, v in named.items())


def setting_in(module: Any, role: str) -> Any:
    """The value of an attribute with that role, here or in a submodule. None if there is none."""
    for owner in module.modules():
        for name, value in [*vars(owner).items(), *owner._buffers.items()]:
            if first_match(name, SETTING_NAMES) != role or isinstance(value, bool):
                continue
            if isinstance(value, (int, float)):
                return value
            if getattr(value, "shape", None) in ((), (1,)):
                return float(f"{value.item():.7g}")
    return None


def leaves_open(module: Any, role: str) -> bool:
    """PyTorch's RMSNorm has an eps of None, and its BatchNorm may have such a momentum."""
    return any(vars(owner).get(role, 0) is None for owner in module.modules())


def size_in(module: Any, gamma: Any) -> Shape:
    """The shape of a row, or the number of channels. It is empty if any will do."""
    shapes = (getattr(owner, "normalized_shape", None) for owner in module.modules())
    stated = next(filter(None, shapes), ())
    size = tuple(stated) if isinstance(stated, (tuple, list)) else (stated,)
    if gamma is None:
        channels = (
            getattr(m, n, None) for m in module.modules() for n in ("num_features", "num_channels")
        )
        return size or tuple(filter(None, channels))[:1]
    long_axes = tuple(n for n in gamma.shape if n != 1) or (1,)
    if len(long_axes) > 1 and long_axes != tuple(n for n in size if n != 1):
        raise Unclear(
            f"its gamma of shape {tuple(gamma.shape)} spans more than a row; write an adapter "
            'with always="row_groups"'
        )
    return size if len(size) > 1 else long_axes


def activation_of(thing: Any, module: Any) -> tuple[str | None, list[str]]:
    """The activation after the norm, and its conventions."""
    found, tanh = named_in(name_of(thing), ACTIVATION_NAMES), False
    for path, inner in module.named_modules() if module is not None else ():
        name = name_of(inner)
        is_inert = name == "Identity" or (name.startswith("Dropout") and inner.p == 0)
        if not path or list(inner.children()) or op_by_name(inner) or is_inert:
            continue
        kind = re.sub("Activation|Tanh|New|Pytorch", "", name).lower().replace("swish", "silu")
        if kind not in ACTIVATION_NAMES:
            raise Unclear(f"its {name} '{path}' is no part of a norm; point at the norm inside it")
        found = kind
        tanh = getattr(inner, "approximate", "") == "tanh" or bool(re.search("Tanh|New", name))
    return found, ["gelu_tanh"] if tanh else []


def gate_is_sigmoid(thing: Any, module: Any) -> bool:
    stated = getattr(module, "activation", None)
    return stated == "sigmoid" or "sigmoid" in words_of(name_of(thing))


def says_one_is_added(thing: Any, module: Any) -> bool:
    pattern = r"\b1 p\b|zero cent|unit offset|(plus|add) one|one plus"
    switches = vars(module).items() if module is not None else ()
    names = [name_of(thing), *(k for k, v in switches if isinstance(v, (int, float)) and v == 1)]
    is_gemmas_function = not is_module(thing) and "gemma" in words_of(name_of(thing))
    return is_gemmas_function or any(re.search(pattern, words_of(name)) for name in names)


def framework_of(thing: Any) -> str:
    """A function's is the one that its file imports."""
    function = getattr(thing, "func", thing)
    function = getattr(function, "__wrapped__", function)
    values = getattr(function, "__globals__", {}).values()
    homes = (getattr(v, "__module__", None) or getattr(v, "__name__", "") for v in values)
    imported = {str(home).partition(".")[0] for home in homes}
    default = "torch" if "torch" in sys.modules or "numpy" not in sys.modules else "numpy"
    if is_module(thing) or imported & {"torch", "triton"}:
        return "torch"
    if "jax" in imported or "cupy" in imported:
        return "jax" if "jax" in imported else "cupy"
    return "numpy" if "numpy" in imported else default
