"""Names as people type them in a declaration."""

import difflib
from collections.abc import Iterable
from typing import Any

from ._tables import CALL_FLAGS, CONVENTIONS, DTYPES

Names = str | Iterable[Any]

DTYPE_ALIASES = {alias: name for name, dtype in DTYPES.items() for alias in dtype.aliases.split()}


def unknown(kind: str, name: str, known: list[str]) -> str:
    near = difflib.get_close_matches(name, known, 1)
    remedy = f"did you mean '{near[0]}'?" if near else f"use one of {', '.join(known)}"
    return f"unknown {kind} '{name}'; {remedy}"


def names_of(kind: str, given: Names, known: Iterable[str]) -> frozenset[str]:
    """Takes `LayerNorm`, `NC_STRIDED`, `half` and `torch.float32` too."""

    def bare(name: str) -> str:
        return name.lower().removeprefix("nc_").replace("_", "").replace("-", "")

    by_bare = {bare(name): name for name in known}
    if kind.endswith("dtype"):
        by_bare |= {bare(alias): name for alias, name in DTYPE_ALIASES.items() if name in known}
    many = isinstance(given, Iterable) and not isinstance(given, str)
    found = set()
    for item in given if many else [given]:
        name = str(getattr(item, "__name__", item)).rpartition(".")[2]
        if bare(name) in by_bare:
            found.add(by_bare[bare(name)])
        elif name in CONVENTIONS | CALL_FLAGS and kind in ("call flag", "convention"):
            field = "conventions" if name in CONVENTIONS else "accepts or always"
            raise ValueError(f"'{name}' is no {kind}; move it to {field}")
        else:
            raise ValueError(unknown(kind, name, list(known)))
    return frozenset(found)


def bits(names: frozenset[str], known: Iterable[str]) -> int:
    return sum(1 << place for place, name in enumerate(known) if name in names)
