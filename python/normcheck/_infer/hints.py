"""The flags of the command line that tell of a subject with no adapter."""

import ast
from dataclasses import dataclass, field
from typing import Any

from .._errors import Unclear
from .._names import names_of
from .._subject import X_DTYPES
from .._tables import CALL_FLAGS, OPS
from .vocabulary import ROLES


@dataclass
class Hints:
    op: str | None = None
    dtypes: frozenset[str] = frozenset()
    axis: int | None = None
    groups: int = 0
    eps: float | None = None
    channel_axis: int = 0
    accepts: frozenset[str] = frozenset()
    backward: bool | None = None
    task: str | None = None
    args: dict[str, Any] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)


def literal(text: str) -> Any:
    """A bare word is a string."""
    try:
        value = ast.literal_eval(text)
        ast.literal_eval(repr(value))  # it goes into a declaration
        return value
    except (ValueError, SyntaxError):
        return {"true": True, "false": False}.get(text, text)


def pair_in(flag: str, text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise Unclear(f"--{flag} {text} has no name; write --{flag} NAME=VALUE")
    return name, value


def chosen(flag: str, text: str, choices: dict[str, Any]) -> Any:
    if text not in choices:
        raise Unclear(f"--{flag} {text} is not allowed; use {' or '.join(choices)}")
    return choices[text]


def read_hints(words: list[str]) -> Hints:
    """--op and --eps are a claim only where they name one value."""
    hints = Hints()
    lists: dict[str, list[str]] = {}
    for flag, _, text in (word.removeprefix("--").partition("=") for word in words):
        if flag == "arg":
            name, value = pair_in(flag, text)
            hints.args[name] = literal(value)
        elif flag == "role":
            name, role = pair_in(flag, text)
            (hints.roles[name],) = names_of("role", role, ROLES)
        elif flag == "channel-axis":
            hints.channel_axis = chosen(flag, text, {"1": 1, "-1": -1})
        elif flag == "backward":
            hints.backward = chosen(flag, text, {"yes": True, "no": False})
        elif flag == "task":
            hints.task = text
        else:
            lists.setdefault(flag, []).extend(item.strip() for item in text.split(","))
    if len(lists.get("op", ())) == 1:
        (hints.op,) = names_of("op", lists["op"], OPS)
    if len(lists.get("eps", ())) == 1:
        hints.eps = float(lists["eps"][0])
    hints.dtypes = names_of("dtype", lists.get("dtype", ()), X_DTYPES)
    hints.accepts = names_of("call flag", lists.get("accepts", ()), CALL_FLAGS)
    hints.axis = int(lists["axis"][-1]) if "axis" in lists else None
    hints.groups = int(lists["groups"][-1]) if "groups" in lists else 0
    return hints
