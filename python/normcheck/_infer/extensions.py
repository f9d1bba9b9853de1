"""Watches the extensions that a generated kernel builds with torch.utils.cpp_extension."""

import hashlib
import importlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .._missing_tools import missing_tool


def telling_line(error: BaseException) -> str:
    """A compiler's first error lies deep in ninja's output."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()] or [repr(error)]
    errors = (re.search(r"\berror\b[^:]*: .*", line) for line in lines[1:])
    return next((found[0] for found in errors if found), lines[0])[:160]


class CountedModule:
    def __init__(self, module: Any, extensions: "Extensions") -> None:
        self._module, self._extensions = module, extensions

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._module, name)
        if name.startswith("__") or not callable(member) or isinstance(member, type):
            return member

        def counted(*args: Any, **kwargs: Any) -> Any:
            result = member(*args, **kwargs)
            self._extensions.calls += 1
            return result

        return counted


class Extensions:
    """Each build is made once in a process, and one that fails once in a run."""

    def __init__(self, source: bytes, is_first_process: bool) -> None:
        self.calls = 0  # that returned
        self.failure = ""
        self.results: dict[str, Any] = {}
        self.is_first_process = is_first_process
        library = importlib.import_module("torch.utils.cpp_extension")
        # Kernels for one task tend to share a name, and would build over each other.
        root = os.environ.get("TORCH_EXTENSIONS_DIR") or library.get_default_build_root()
        version = importlib.import_module("torch").__version__
        self.folder = Path(
            root, "normcheck-" + hashlib.sha256(source + version.encode()).hexdigest()[:16]
        )
        os.environ["TORCH_EXTENSIONS_DIR"] = str(self.folder)
        for name in ("load", "load_inline"):
            setattr(library, name, self.watched(getattr(library, name)))

    def build(self, load: Callable[[], Any], key: str) -> Any:
        """Returns the module, or the exception."""
        failed = self.folder / f"{key}.failed"
        if failed.exists() and not self.is_first_process:
            return RuntimeError(failed.read_text())
        failed.unlink(missing_ok=True)
        try:
            module = load()
        except Exception as error:
            self.failure = missing_tool(error) or telling_line(error)
            self.folder.mkdir(parents=True, exist_ok=True)
            failed.write_text(self.failure)
            return error
        if module is None or isinstance(module, str):  # it is reached through torch.ops, uncounted
            self.calls += 1
            return module
        return CountedModule(module, self)

    def watched(self, load: Callable[..., Any]) -> Callable[..., Any]:
        def load_once(*args: Any, **kwargs: Any) -> Any:
            key = hashlib.sha256(repr((args, kwargs)).encode()).hexdigest()[:16]
            if key not in self.results:
                self.results[key] = self.build(lambda: load(*args, **kwargs), key)
            if isinstance(self.results[key], Exception):
                raise self.results[key]
            return self.results[key]

        return load_once
