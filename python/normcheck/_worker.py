"""A Python worker: imports the user's file, and enters the C loop with callbacks."""

import ctypes
import os
import sys
from collections.abc import Callable
from typing import Any

from . import _abi
from ._calls import Caller
from ._check import IN_WORKER
from ._errors import complaint_of, describe_exception
from ._frameworks import FRAMEWORKS, prepare_environment
from ._loading import load_subjects
from ._names import bits
from ._subject import Subject
from ._tables import CALL_FLAGS, CONVENTIONS, DTYPES, OPS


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


def is_guarded(subject: Subject) -> bool:
    wanted = subject.guard and not os.environ.get("NORMCHECK_UNGUARDED")
    return wanted and subject.device == "cuda" and subject.framework in ("torch", "cupy")


def compiles_per_shape(subject: Subject) -> bool:
    """Its setup has not run yet, so a call of torch.compile there is known only by its name."""
    if subject.is_wrapped:  # which declares it
        return False
    codes = (getattr(function, "__code__", None) for function in (subject.setup, subject.function))
    compiles_later = any("compile" in code.co_names for code in codes if code)
    has_compiler = bool({"triton", "torch._dynamo"} & sys.modules.keys())
    return subject.framework == "jax" or has_compiler or compiles_later


def conventions_of(subject: Subject) -> frozenset[str]:
    slow = {"compiles_per_shape"} if compiles_per_shape(subject) else set()
    return subject.all_conventions() | slow


def traits_of(subject: Subject) -> int:
    views = _abi.TAKES_VIEWS if subject.framework == "torch" else 0
    fixed = _abi.HAS_NO_EPS * subject.has_no_eps
    fixed |= _abi.HAS_OWN_MOMENTUM * (subject.momentum is not None)
    return views | fixed | (FRAMEWORKS[subject.framework].traits if subject.autograd else 0)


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
    declaration.conventions = sum(CONVENTIONS[name] for name in conventions_of(subject))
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


def annotate(subject: Subject, registry: Any, core: ctypes.CDLL) -> None:
    """Tells the harness what nc_subject has no field for."""
    framework = subject.framework
    caveat = f"overruns of memory that {framework} allocates itself, which is not guarded"
    texts = map(encoded, (framework, "") if is_guarded(subject) else ("", caveat))
    implied = sum(CONVENTIONS[name] for name in conventions_of(subject) - subject.conventions)
    momentum = ctypes.c_double(subject.momentum or 0)
    core.normcheck_annotate(
        registry, *texts, traits_of(subject), ctypes.c_uint64(implied), momentum
    )
    core.normcheck_note_inferred(registry, *map(encoded, subject.inferred))


def serve(
    library: str, target: str, index: str, guarded_framework: str, inferred: str, *hints: str
) -> int:
    os.environ[IN_WORKER] = "1"
    prepare_environment()
    core = ctypes.CDLL(library)
    core.normcheck_framework_call.restype = ctypes.POINTER(_abi.FrameworkCall)
    subjects, problem, callbacks = [], None, []
    try:
        if guarded_framework:
            FRAMEWORKS[guarded_framework].guard_allocations(library)
        subjects = load_subjects(target, inferred, list(hints))
    except BaseException as error:
        problem = encoded(describe_exception(error))
        if isinstance(error, ImportError):
            problem += encoded(f"; it ran under {sys.executable}, and --python names another")

    def describe(registry: Any) -> None:
        for subject in subjects:
            declaration = registry.contents.add(registry, encoded(subject.name)).contents
            callbacks.extend(declare(subject, declaration, core))
            annotate(subject, registry, core)

    return int(core.normcheck_serve(_abi.Describe(describe), problem, index.encode()))
