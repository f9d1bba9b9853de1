"""One call of a layer, as the files and flags that `compare` takes."""

import inspect
import math
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._errors import Unclear
from .._infer import claims
from .._infer.measure import F32_EPSILON
from .._infer.places import AFFINE, RUNNING
from .._infer.vocabulary import TENSOR_NAMES, first_match
from .._tables import DTYPES, OPS
from .._unpack import npy_parts
from .layers import Claim

SHORT_NAMES = {f"torch.{dtype.long_name}": name for name, dtype in DTYPES.items() if dtype.for_x}


@dataclass
class Call:
    folder: Path
    claim: Claim
    eps: float
    groups: int
    moves_channels: bool
    lacks_batch: bool
    awaits_backward: bool = False
    flags: list[str] = field(default_factory=list)
    fusions: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)

    def laid_out(self, tensor: Any) -> Any:
        """For a tensor that is shaped like x: as normcheck's own x lies."""
        tensor = tensor.detach()[None] if self.lacks_batch else tensor.detach()
        if not self.moves_channels:
            return tensor
        return tensor.movedim(1, -1) if OPS[self.claim.op].by_rows else tensor.movedim(-1, 1)

    def write(self, name: str, tensor: Any) -> None:
        is_like_x = name.removeprefix("d") in ("x", "y", "gate", "residual")
        with (self.folder / f"{name}.npy").open("wb") as file:
            file.writelines(npy_parts(self.laid_out(tensor) if is_like_x else tensor.flatten()))


def inputs_of(module: Any, claim: Claim, args: Any, kwargs: Any) -> dict[str, Any]:
    """The tensors that gradients may flow to, by role."""
    names = [*inspect.signature(module.forward).parameters][: len(args)]
    names += [f"argument {place}" for place in range(len(names), len(args))]
    given = [*zip(names, args), *kwargs.items()]
    tensors = [(name, value) for name, value in given if sys.modules["torch"].is_tensor(value)]
    if not tensors or str(tensors[0][1].dtype) not in SHORT_NAMES:
        raise Unclear("its input is not a tensor of f64, f32, f16 or bf16")
    inputs = {"x": tensors[0][1]}
    for name, tensor in tensors[1:]:
        role = first_match(name, TENSOR_NAMES)
        if role not in ("gate", "residual") or tensor.shape != inputs["x"].shape:
            raise Unclear(f"its argument '{name}' is no gate or residual of x's shape")
        inputs[role] = tensor
    inputs |= {role: claim.places[role].tensor for role in AFFINE if role in claim.places}
    for tensor in inputs.values():
        if type(tensor).__name__ not in ("Tensor", "Parameter") or tensor.is_nested:
            raise Unclear(f"it is given a {type(tensor).__name__}, whose values cannot be read")
    return inputs


def eps_of(module: Any, x: Any, default: float | None) -> float:
    stated = claims.setting_in(module, "eps")
    if stated is None and claims.leaves_open(module, "eps"):  # as PyTorch's RMSNorm may
        return sys.float_info.epsilon if x.element_size() == 8 else F32_EPSILON
    if stated is None and default is None:
        raise Unclear("no attribute tells its eps; give watch an eps")
    return float(default if stated is None else stated)  # type: ignore[arg-type]


def moves_channels(module: Any, claim: Claim, shape: tuple[int, ...]) -> bool:
    count = len(claim.size)
    fits_last = not count or shape[-count:] == claim.size
    fits_first = count <= 1 and len(shape) > 1 and claim.size in ((), shape[1:2])
    if not fits_last and not fits_first:
        raise Unclear(f"no axis of its x, of shape {shape}, has its size {claim.size}")
    if not OPS[claim.op].by_rows:
        return not fits_first
    return fits_first and (not fits_last or claims.says_channels_first(module, module))


def start_call(module: Any, claim: Claim, x: Any, folder: Path, eps: float | None) -> Call:
    lacks_batch = claim.op == "instance_norm" and claims.spatial_axes(module, None) == x.dim() - 1
    shape = (1, *x.shape) if lacks_batch else tuple(x.shape)
    if not math.prod(shape):
        raise Unclear("its x is empty")
    if "Sync" in type(module).__name__ and module.training:
        raise Unclear("its statistics span other processes")
    groups = claims.setting_in(module, "groups") if claim.op == "group_norm" else 0
    if groups is None:
        raise Unclear("no attribute tells its number of groups")
    moves = moves_channels(module, claim, shape)
    call = Call(folder, claim, eps_of(module, x, eps), groups, moves, lacks_batch)
    call.flags = [f"--op={claim.op}", f"--eps={call.eps!r}"]
    if groups:
        call.flags.append(f"--groups={groups}")
    if OPS[claim.op].by_rows:
        call.flags.append(f"--axis=-{max(len(claim.size), 1)}")
    if claim.conventions:
        call.flags.append(f"--conventions={','.join(claim.conventions)}")
    return call


def is_updating(module: Any) -> bool:
    return bool(module.training) and "Frozen" not in type(module).__name__


def write_before(call: Call, module: Any, inputs: dict[str, Any]) -> None:
    for role, tensor in inputs.items():
        call.write(role, tensor)
    if "gate" in inputs:
        is_after = getattr(module, "norm_before_gate", True)
        call.fusions.append("gate-after" if is_after else "gate-before")
    elif call.claim.activation:
        call.fusions.append(call.claim.activation)
    for role in (role for role in RUNNING if role in call.claim.places):
        tensor = call.claim.places[role].tensor
        if not is_updating(module):
            call.write(role, tensor)
        elif tensor.element_size() > 2:
            call.write(f"{role}.before", tensor)
        else:
            call.unchecked = ["the update of running statistics that are kept in 16 bits"]


def write_after(call: Call, module: Any, x: Any, y: Any) -> None:
    if getattr(y, "shape", None) != x.shape:
        raise Unclear("its result is not a tensor of x's shape")
    call.write("y", y)
    if y.element_size() < x.element_size():
        call.fusions.append(f"dtypes=y:{SHORT_NAMES[str(y.dtype)]}")
    if (call.folder / "running_mean.before.npy").exists():
        for role in RUNNING:
            call.write(role, call.claim.places[role].tensor)
        momentum = claims.setting_in(module, "momentum")
        if momentum is None:  # PyTorch then keeps a plain average
            momentum = 1 / int(module.num_batches_tracked)
        call.flags.append(f"--momentum={momentum!r}")
    if call.fusions:
        call.flags.append(f"--fusion={'/'.join(call.fusions)}")
