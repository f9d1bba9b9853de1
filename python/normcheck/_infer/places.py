"""Where a PyTorch module keeps gamma, beta and its running statistics."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._errors import Unclear
from .._tables import OPS
from .vocabulary import TENSOR_NAMES, first_match

AFFINE = ("gamma", "beta")
RUNNING = ("running_mean", "running_var")


@dataclass(frozen=True)
class Place:
    owner: Any
    name: str
    path: str

    @property
    def tensor(self) -> Any:
        return getattr(self.owner, self.name)

    @property
    def is_parameter(self) -> bool:
        return self.name in self.owner._parameters

    def replace(self, tensor: Any) -> None:
        """Past setattr, which takes only a Parameter, so that gradients reach `tensor` itself."""
        stores = (self.owner._parameters, self.owner._buffers, vars(self.owner))
        store = next(store for store in stores if self.name in store)
        shape = self.tensor.shape
        store[self.name] = tensor if tensor.shape == shape else tensor.reshape(shape)


def all_places(module: Any) -> Iterator[Place]:
    for prefix, owner in module.named_modules():
        unsaved = getattr(owner, "_non_persistent_buffers_set", ())
        plain = [item for item in vars(owner).items() if item[0] in RUNNING]
        for name, tensor in [*owner._parameters.items(), *owner._buffers.items(), *plain]:
            if tensor is not None and not (name in unsaved and name not in RUNNING):
                yield Place(owner, name, f"{prefix}.{name}".lstrip("."))


def role_by_values(place: Place, found: dict[str, list[Place]]) -> str | None:
    """A new gamma is all ones, and a new beta all zeros."""
    if "gamma" not in found and (place.tensor == 1).all():
        return "gamma"
    return "beta" if "gamma" in found and "beta" not in found and not place.tensor.any() else None


def sort_places(module: Any, op: str, roles: dict[str, str]) -> dict[str, list[Place]]:
    """By role. Parameters that are no part of the op are under "other"."""
    possible = [*(AFFINE if OPS[op].parameters else ()), *(() if OPS[op].by_rows else RUNNING)]
    found: dict[str, list[Place]] = {}
    unnamed = []
    for place in all_places(module):
        role = roles.get(place.path) or first_match(place.name, TENSOR_NAMES)
        if role and role in possible:
            found.setdefault(role, []).append(place)
        elif place.is_parameter:
            unnamed.append(place)
    for place in sorted(unnamed, key=lambda place: not place.tensor.any()):
        role = role_by_values(place, found)
        found.setdefault(role if role and role in possible else "other", []).append(place)
    return found


def require_one_norm(found: dict[str, list[Place]], size: int | None) -> None:
    """`size` is how many entries gamma should have, if that is known."""
    odd = list(found.get("other", ()))
    for role, places in found.items():
        first = places[0].tensor
        odd += [p for p in places if p.tensor is not first or size not in (None, first.numel())]
        odd += places if role == "beta" and "gamma" not in found else []
    if odd:
        raise Unclear(
            f"'{odd[0].path}' is no part of one plain norm; point at the norm inside it, or add "
            f"--role {odd[0].path}=gamma or =beta"
        )
