"""All that is needed to call a module or function, and the same as a line of Python."""

import ast
from dataclasses import dataclass, field, fields
from typing import Any

from .._tables import OPS

ANY_ROW_AXES = 0


@dataclass(frozen=True)
class Binding:
    op: str
    framework: str = "torch"
    device: str = "cpu"  # or empty, to leave a module where it is
    dtypes: tuple[str, ...] = ("f32",)
    accepts: tuple[str, ...] = ()
    always: tuple[str, ...] = ()
    conventions: tuple[str, ...] = ()
    backward: bool = True

    # Each of these is built in, unless it is left out. An eps of 0 means that it has none.
    eps: float | None = None
    momentum: float | None = None
    size: tuple[int, ...] = ()  # the shape of a row, or the number of channels
    groups: int = 0
    cols_multiple: int = 0

    channel_axis: int = 0  # 1 or -1; 0 is the op's usual one
    ranks: tuple[int, ...] = (1, 2, 3, 4, 5)  # any other x is reshaped to the nearest
    row_axes: int = 1  # how many last axes make a row, or ANY_ROW_AXES
    size_as_tuple: bool = False
    flat_modulation: bool = False  # (batch, cols), and not (batch, 1, cols)

    args: dict[str, Any] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    # For a generated kernel: those that its task has, whether or not it has a place for them.
    task_tensors: tuple[str, ...] | None = None
    guard: bool = True

    @property
    def by_rows(self) -> bool:
        return OPS[self.op].by_rows

    @property
    def moves_channels(self) -> bool:
        """Whether its channels lie elsewhere than in normcheck's own x."""
        return self.channel_axis == (1 if self.by_rows else -1)

    def has(self, flag: str) -> bool:
        return flag in self.accepts or flag in self.always

    def declaration(self, name: str) -> str:
        usual = Binding("")
        values = {f.name: getattr(self, f.name) for f in fields(self)}
        unusual = {key: value for key, value in values.items() if value != getattr(usual, key)}
        shown = {k: list(v) if isinstance(v, tuple) else v for k, v in unusual.items()}
        return f"normcheck.wrap({name}, {', '.join(f'{k}={v!r}' for k, v in shown.items())})"


def fields_in(declaration: str) -> dict[str, Any]:
    call = ast.parse(declaration, mode="eval").body
    assert isinstance(call, ast.Call)
    return {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
