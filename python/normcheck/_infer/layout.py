"""Turns normcheck's x into the shape that a module takes, and its y back."""

import math
from dataclasses import dataclass
from typing import Any

from .._errors import WrongResult
from .binding import ANY_ROW_AXES, Binding

Shape = tuple[int, ...]


def split(size: int, count: int) -> Shape:
    """Into so many factors, as even as they can be."""
    if count <= 1:
        return (size,)[:count]
    first = next(n for n in range(max(round(size ** (1 / count)), 1), 0, -1) if size % n == 0)
    return (first, *split(size // first, count - 1))


def nearest(ranks: Shape, rank: int, least: int) -> int:
    fitting = [other for other in ranks if other >= least]
    if not fitting:
        raise NotImplementedError(f"it takes no x of rank {least} or more")
    return min(fitting, key=lambda other: abs(other - rank))


def shape_by_rows(binding: Binding, lead: Shape, row: Shape) -> tuple[Shape, Shape]:
    if binding.size:
        row = binding.size
    elif binding.row_axes not in (ANY_ROW_AXES, len(row)):
        row = split(math.prod(row), binding.row_axes)
    elif len(row) >= max(binding.ranks) > 1:
        row = split(math.prod(row), max(binding.ranks) - 1)
    needs_batch = math.prod(lead) != 1 or binding.moves_channels
    count = nearest(binding.ranks, len(lead) + len(row), len(row) + needs_batch) - len(row)
    if count != len(lead):
        samples = lead[:1] if count > 1 else ()  # they stay apart, for modulation
        lead = (*samples, *split(math.prod(lead[len(samples) :]), count - len(samples)))
    return (*lead, *row), row


def shape_by_channels(binding: Binding, shape: Shape) -> Shape:
    spatial = math.prod(shape[2:])
    rank = nearest(binding.ranks, len(shape), 2 + (spatial != 1))
    return shape if rank == len(shape) else (*shape[:2], *split(spatial, rank - 2))


@dataclass(frozen=True)
class Layout:
    outer: Shape  # of normcheck's x
    inner: Shape  # of the module's, before its channels are moved
    size: Shape  # of a row, or the number of channels
    moves_channels: bool
    folds_positions: bool = False  # into the batch, for a batch norm that takes only a matrix

    @staticmethod
    def of(binding: Binding, shape: Shape, axis: int) -> "Layout":
        if binding.by_rows:
            rows = shape_by_rows(binding, shape[:axis], shape[axis:])
            return Layout(shape, *rows, binding.moves_channels)
        if binding.op == "batch_norm" and max(binding.ranks) == 2:
            return Layout(shape, shape, shape[1:2], True, folds_positions=True)
        return Layout(shape, shape_by_channels(binding, shape), shape[1:2], binding.moves_channels)

    def enter(self, tensor: Any) -> Any:
        """For any tensor that is shaped like x."""
        if self.inner != self.outer:
            tensor = tensor.reshape(self.inner)
        if self.moves_channels:
            tensor = tensor.swapaxes(1, -1)
            tensor = tensor.contiguous() if hasattr(tensor, "contiguous") else tensor.copy()
        return tensor.reshape(-1, *self.size) if self.folds_positions else tensor

    def leave(self, name: str, tensor: Any, x: Any) -> Any:
        """`x` is as it entered."""
        if not hasattr(tensor, "shape"):
            raise WrongResult(f"it gave {type(tensor).__name__} for {name}, where a tensor is due")
        if tensor.shape != x.shape:
            raise WrongResult(f"its {name} has shape {tuple(tensor.shape)}, and x {tuple(x.shape)}")
        if self.folds_positions:
            tensor = tensor.reshape(swapped(self.inner))
        if self.moves_channels:
            tensor = tensor.swapaxes(1, -1)
        return tensor.reshape(self.outer) if self.inner != self.outer else tensor


def swapped(shape: Shape) -> Shape:
    """With axis 1 and the last exchanged."""
    return (shape[0], shape[-1], *shape[2:-1], shape[1]) if len(shape) > 2 else shape
