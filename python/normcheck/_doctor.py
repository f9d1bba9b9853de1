"""Prints this Python and its frameworks, none of which it imports, and then what it lacks."""

import contextlib
import sys
from importlib import metadata

FRAMEWORKS = ("numpy", "torch", "triton", "jax", "cupy", "cupy-cuda12x", "cupy-cuda13x")


def main() -> None:
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit(1)
    found: dict[str, str] = {}
    for name in FRAMEWORKS:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    versions = [f"{name} {version}" for name, version in found.items()]
    python = ".".join(map(str, sys.version_info[:3]))
    print(f"{python} at {sys.executable}; {', '.join(versions) or 'no framework'}")
    if not found.keys() & {"torch", "jax"}:
        print("modules need PyTorch or JAX; install one, or name another Python with --python")


if __name__ == "__main__":
    main()
