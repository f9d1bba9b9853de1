"""Starts a worker under any interpreter, whether or not the package is installed in it."""

import importlib
import importlib.util
import sys
from pathlib import Path


def main() -> None:
    here = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here]
    spec = importlib.util.spec_from_file_location("normcheck", here / "__init__.py")
    assert spec and spec.loader
    sys.modules["normcheck"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["normcheck"])
    sys.exit(importlib.import_module("normcheck._worker").serve(*sys.argv[1:]))


if __name__ == "__main__":
    main()
