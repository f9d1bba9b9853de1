"""The subject that file.py:Name or package.module:Name stands for."""

import importlib
import os
import sys
from pathlib import Path
from typing import Any

from .._errors import Unclear
from .._importing import import_file
from .._names import unknown
from .._subject import Inferred, Subject
from .binding import fields_in
from .claims import op_by_name
from .hints import Hints
from .infer import infer
from .reading import reading_of
from .runner import name_of
from .wrap import subject_for, wrap

# The name under which `check` hands over a thing that cannot be imported.
PICKLED = "normcheck_pickled"


def norms_in(module: Any) -> list[str]:
    """The names of those that it defines."""
    return [
        name
        for name, value in vars(module).items()
        if getattr(value, "__module__", None) == module.__name__
        and callable(value)
        and op_by_name(value)
    ]


def member_of(thing: Any, path: str) -> Any:
    """A path may lead into a model, as model.layers.0.norm does."""
    for name in path.split("."):
        if not hasattr(thing, name):
            public = [name for name in dir(thing) if not name.startswith("_")]
            raise Unclear(unknown("name", name, public)[:400])
        thing = getattr(thing, name)
    return thing


def named_subject(place: str, name: str, declaration: str, hints: Hints) -> Subject:
    if place.endswith(".py"):
        module = import_file(Path(place))
    else:
        sys.path.insert(0, os.getcwd())  # as under python -m
        module = importlib.import_module(place)
    thing = member_of(module, name)
    if isinstance(thing, Subject):
        return thing
    name = name_of(thing) if name == PICKLED or "." in name else name
    shown = name if name.isidentifier() else "thing"
    if declaration:
        return wrap(thing, name=name, **fields_in(declaration))
    binding = infer(thing, hints)
    reading = reading_of(thing, binding)
    subject = subject_for(thing, binding, name)
    subject.inferred = Inferred(reading, binding.declaration(shown))
    return subject
