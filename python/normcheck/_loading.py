"""Finds the subjects that a SUBJECT of the command line stands for."""

from pathlib import Path

from ._errors import WrongResult
from ._importing import import_file
from ._infer.generated import NAME, generated_subject, is_generated
from ._infer.hints import read_hints
from ._infer.named import named_subject, norms_in
from ._subject import DECLARED, Subject


def declared_subjects(path: Path) -> list[Subject]:
    """Those that the file declares or imports by name."""
    module = import_file(path)
    name = module.__name__
    named = [value for value in vars(module).values() if isinstance(value, Subject)]
    own = [s for s in DECLARED if s.is_wrapped or getattr(s.function, "__module__", name) == name]
    subjects = list(dict.fromkeys(own + named)) or DECLARED
    if not subjects:
        example = next(iter(norms_in(module)), "Name")
        raise WrongResult(
            f"it has no subject; name one, as in {path.name}:{example}, or put "
            '@normcheck.subject(op="...") above a function'
        )
    return subjects


def load_subjects(target: str, declaration: str, hint_words: list[str]) -> list[Subject]:
    """`declaration` is what the first process has inferred, and is empty in that one."""
    place, name = (target, "") if Path(target).is_file() else target.rsplit(":", 1)
    source = Path(place).read_bytes() if place.endswith(".py") else b""
    if name in ("", NAME) and is_generated(source):
        return [generated_subject(Path(place), declaration, read_hints(hint_words))]
    if place == target:
        return declared_subjects(Path(place))
    return [named_subject(place, name, declaration, read_hints(hint_words))]
