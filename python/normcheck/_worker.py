"""A Python worker: imports the user's file, and enters the C loop with callbacks."""

import ctypes
import importlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import _abi
from ._calls import Caller
from ._check import IN_WORKER
from ._errors import WrongResult, complaint_of
from ._frameworks import FRAMEWORKS, prepare_environment
from ._names import bits
from ._subject import DECLARED, Subject
from ._tables import CALL_FLAGS, CONVENTIONS, DTYPES, OPS


def describe_exception(error: BaseException) -> str:
    """One line: the exception, and the frames of its traceback that are not ours."""
    ours = (str(Path(__file__).parent), "<frozen ")
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(ours)
    ]
    places = [f"{Path(frame.filename).name}:{frame.lineno} in {frame.name}" for frame in frames]
    places = places if len(places) <= 4 else [*places[:2], "...", *places[-2:]]
    text = " ".join(str(error).split())[:220]
    if isinstance(error, WrongResult):
        return text
    return f"{type(error).__name__}: {text}" + (
        f" (Traceback: {' > '.join(places)})" if places else ""
    )


def encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def entry(function: Callable[[_abi.Call], None], notes: Callable[[], _abi.FrameworkCall]) -> Any:
    def enter(pointer: Any) -> int:
        try:
            function(pointer.contents)
            return _abi.OK
        except NotImplementedError as error:
            status, reason = _abi.UNSUPPORTED, str(error) or "it raised NotImplementedError"
        except BaseException as error:  # sys.exit() too
            status, reason = _abi.FAILED, describe_exception(error)
            notes().complaint = complaint_of(error)
        return int(pointer.contents.because(pointer, status, encoded(reason)))

    return _abi.Entry(enter)


def import_subjects(path: Path) -> list[Subject]:
    """Those that the file declares or imports by name. A file in a package keeps its place."""
    root, parts = path.parent, [path.stem]
    while (root / "__init__.py").exists():
        root, parts = root.parent, [root.name, *parts]
    sys.path.insert(0, str(root))
    sys.argv = [str(path)]
    name = (
        ".".join(parts) if len(parts) > 1 or path.stem not in sys.modules else "normcheck_subjects"
    )
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    named = [value for value in vars(module).values() if isinstance(value, Subject)]
    own = [s for s in DECLARED if getattr(s.function, "__module__", name) == name]
    subjects = list(dict.fromkeys(own + named)) or DECLARED
    if not subjects:
        raise WrongResult('it has no subject; put @normcheck.subject(op="...") above a function')
    return subjects


def is_guarded(subject: Subject) -> bool:
    wanted = subject.guard and not os.environ.get("NORMCHECK_UNGUARDED")
    return wanted and subject.device == "cuda" and subject.framework in ("torch", "cupy")


def compiles_per_shape(subject: Subject) -> bool:
    """Its setup has not run yet, so a call of torch.compile there is known only by its name."""
    codes = (getattr(function, "__code__", None) for function in (subject.setup, subject.function))
    compiles_later = any("compile" in code.co_names for code in codes if code)
    has_compiler = bool({"triton", "torch._dynamo"} & sys.modules.keys())
    return subject.framework == "jax" or has_compiler or compiles_later


def traits_of(subject: Subject) -> int:
    views = _abi.TAKES_VIEWS if subject.framework == "torch" else 0
    return views | (FRAMEWORKS[subject.framework].traits if subject.autograd else 0)


def declare(subject: Subject, declaration: _abi.Declaration, core: ctypes.CDLL) -> list[Any]:
    """Returns the callbacks and lists, which must be kept alive."""
    callers: list[Caller] = []

    def notes() -> Any:
        return core.normcheck_framework_call().contents

    def setup(_: _abi.Call) -> None:
        try:
            framework = FRAMEWORKS[subject.framework](subject.device)
        except ImportError as error:
            raise NotImplementedError(f"{error}; install it, or name another --python") from None
        callers.append(Caller(subject, framework, notes))
        if subject.setup:
            subject.setup()

    conventions = subject.all_conventions()
    if compiles_per_shape(subject):
        conventions |= {"compiles_per_shape"}
    callbacks = [
        entry(setup, notes),
        entry(lambda c: callers[0].forward(c), notes),
        entry(lambda c: callers[0].backward(c), notes),
    ]
    declaration.device = subject.device == "cuda"
    declaration.ops = bits(subject.ops, OPS)
    declaration.dtypes = bits(subject.dtypes, DTYPES)
    declaration.accepts = sum(CALL_FLAGS[name] for name in subject.accepts)
    declaration.always = sum(CALL_FLAGS[name] for name in subject.all_always())
    declaration.conventions = sum(CONVENTIONS[name] for name in conventions)
    declaration.eps = subject.eps
    declaration.cols_multiple, declaration.max_cols = subject.cols_multiple, subject.max_cols
    declaration.y_limit = subject.y_limit
    for name, members in subject.fusion_fields.items():
        setattr(declaration, name, members)
    for name, sizes in subject.sizes.items():
        callbacks.append((ctypes.c_int64 * (len(sizes) + 1))(*sizes))
        setattr(declaration, name, callbacks[-1])
    declaration.setup, declaration.forward = callbacks[:2]
    if subject.autograd or subject.own_backward:
        declaration.backward = callbacks[2]
    return callbacks


def serve(library: str, path: str, index: str, guarded_framework: str) -> int:
    os.environ[IN_WORKER] = "1"
    prepare_environment()
    core = ctypes.CDLL(library)
    core.normcheck_framework_call.restype = ctypes.POINTER(_abi.FrameworkCall)
    subjects, problem, callbacks = [], None, []
    try:
        if guarded_framework:
            FRAMEWORKS[guarded_framework].guard_allocations(library)
        subjects = import_subjects(Path(path))
    except BaseException as error:
        problem = encoded(describe_exception(error))
        if isinstance(error, ImportError):
            problem += encoded(f"; it ran under {sys.executable}, and --python names another")

    def describe(registry: Any) -> None:
        for subject in subjects:
            declaration = registry.contents.add(registry, encoded(subject.name)).contents
            callbacks.extend(declare(subject, declaration, core))
            framework, guarded = subject.framework, is_guarded(subject)
            caveat = f"overruns of memory that {framework} allocates itself, which is not guarded"
            texts = map(encoded, (framework, "") if guarded else ("", caveat))
            core.normcheck_annotate(registry, *texts, traits_of(subject))

    return int(core.normcheck_serve(_abi.Describe(describe), problem, index.encode()))
