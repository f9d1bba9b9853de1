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


def failure_lines(layer: Layer) -> list[str]:
    if not layer.failure:
        return []
    causes = ", ".join(dict.fromkeys(layer.failure.causes))
    advice = "; normcheck.check(layer) tries more calls, and may name it" * (causes == "unknown")
    return [
        f"FAIL {layer.name} ({layer.kind}, as {layer.op})",
        *(f"  {line}" for line in layer.failure.message.splitlines()),
        f"  cause: {causes}{advice}",
    ]


def by_kind(remarks: list[tuple[str, str, str]], label: str) -> list[str]:
    """Each remark is a kind, a layer and a text. Those of a kind share a line."""
    kinds: dict[str, list[tuple[str, str]]] = {}
    for kind, name, text in remarks:
        kinds.setdefault(kind, []).append((name, text))
    return [
        f"{label} {name}: {text}" + (f" (and {len(others)} more like it)" if others else "")
        for (name, text), *others in kinds.values()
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
        lines = [line for layer in self.layers for line in failure_lines(layer)]
        notes = [(kind, n.name, text) for n in self.layers for kind, text in n.notes.items()]
        gaps = [(text, n.name, text) for n in self.layers for text in n.unchecked]
        lines += by_kind(notes, "note on") + by_kind(gaps, "not checked in")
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
