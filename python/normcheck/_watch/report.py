"""What `watch` has found."""

import shlex
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Failure:
    layer: str
    message: str
    causes: list[str]
    flags: list[str]
    files: tempfile.TemporaryDirectory[str] = field(repr=False)

    def save(self, folder: str | Path) -> str:
        """Writes the call's tensors into a new folder, and returns the command that judges them."""
        shutil.copytree(self.files.name, folder)
        return shlex.join(["normcheck", "compare", str(folder), *self.flags])


@dataclass
class Layer:
    name: str
    kind: str  # its class
    op: str | None = None
    calls: int = 0
    judged: dict[str, int] = field(default_factory=lambda: {"forward": 0, "backward": 0})
    failure: Failure | None = None  # the first
    notes: dict[str, str] = field(default_factory=dict)
    unchecked: list[str] = field(default_factory=list)

    def leave_unchecked(self, what: str) -> None:
        if what not in self.unchecked:
            self.unchecked.append(what)


def by_text(pairs: list[tuple[str, str]], label: str) -> list[str]:
    """Layers of which the same is said share a line."""
    names: dict[str, list[str]] = {}
    for name, text in pairs:
        names.setdefault(text, []).append(name)
    return [
        f"{label} {first}{f' and {len(others)} more' if others else ''}: {text}"
        for text, (first, *others) in names.items()
    ]


@dataclass
class Report:
    """It is whole once the `with` block has ended."""

    layers: list[Layer] = field(default_factory=list)

    @property
    def failures(self) -> list[Failure]:
        return [layer.failure for layer in self.layers if layer.failure]

    @property
    def passed(self) -> bool:
        """No layer failed, and at least one was judged."""
        return not self.failures and any(layer.judged["forward"] for layer in self.layers)

    def __str__(self) -> str:
        lines = []
        for layer in self.layers:
            if layer.failure:
                lines.append(f"FAIL {layer.name} ({layer.kind}, as {layer.op})")
                lines += [f"  {line}" for line in layer.failure.message.splitlines()]
                lines.append(f"  cause: {', '.join(dict.fromkeys(layer.failure.causes))}")
        lines += by_text([(n.name, t) for n in self.layers for t in n.notes.values()], "note")
        lines += by_text([(n.name, t) for n in self.layers for t in n.unchecked], "not checked in")
        forward, backward = (
            sum(bool(layer.judged[side]) for layer in self.layers)
            for side in ("forward", "backward")
        )
        word = "FAIL" if self.failures else "PASS" if self.passed else "INCOMPLETE"
        lines.append(
            f"{word}: of {len(self.layers)} norm layers, {forward} judged forward and {backward} "
            f"backward; {len(self.failures)} failed"
        )
        return "\n".join(lines)

    __repr__ = __str__
