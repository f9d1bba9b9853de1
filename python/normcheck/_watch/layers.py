"""Which layers of a model are norms, and what each claims to compute."""

import contextlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._errors import Unclear
from .._infer import claims
from .._infer.binding import Binding
from .._infer.places import Place, require_one_norm, sort_places
from .._infer.read_claims import buildable
from .._infer.runner import name_of
from .._infer.vocabulary import words_of


@dataclass(frozen=True)
class Claim:
    op: str
    places: dict[str, Place]
    size: tuple[int, ...]  # of a row, or the number of channels; empty if any will do
    conventions: tuple[str, ...]
    activation: str | None


def is_candidate(module: Any) -> bool:
    return bool(claims.op_by_name(module)) or "norm" in words_of(name_of(module)).split()


def norm_layers(model: Any) -> Iterator[tuple[str, Any]]:
    """The innermost modules that are named as norms."""
    for path, module in model.named_modules():
        if is_candidate(module) and not any(map(is_candidate, list(module.modules())[1:])):
            yield path or name_of(module), module


def new_gamma_is_zero(kind: type, op: str) -> bool:
    """Training has moved the layer's own gamma, so a new module of its class is asked."""
    with sys.modules["torch"].random.fork_rng(devices=[]), contextlib.suppress(Unclear):
        places = buildable(kind, Binding(op, device="")).built().places
        return "gamma" in places and not places["gamma"][0].tensor.any()
    return False


def claim_of(module: Any, zero_centred: dict[type, bool]) -> Claim:
    """`zero_centred` keeps the answer for each class."""
    op = claims.op_by_name(module)
    if not op:
        raise Unclear("its name does not say which norm it is")
    found = sort_places(module, op, {})
    try:
        require_one_norm(found, None)
    except Unclear:
        raise Unclear("it has parameters that are no part of one plain norm") from None
    places = {role: places[0] for role, places in found.items()}
    if op == "layer_norm" and "beta" not in places and claims.docstring_says_rms(module):
        op = "rms_norm"
    sized = places.get("gamma") or places.get("running_mean")
    activation, conventions = claims.activation_of(module, module)
    if type(module) not in zero_centred:
        zero_centred[type(module)] = new_gamma_is_zero(type(module), op)
    if zero_centred[type(module)] or claims.says_one_is_added(module, module):
        conventions.append("zero_centered_gamma")
    if claims.gate_is_sigmoid(module, module):
        conventions.append("sigmoid_gate")
    size = claims.size_in(module, sized.tensor if sized else None)
    return Claim(op, places, size, tuple(conventions), activation)
