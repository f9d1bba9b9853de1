"""Prints this Python and its frameworks, none of which it imports, and then what it lacks."""

import sys
from importlib import metadata

FRAMEWORKS = ("numpy", "torch", "triton", "jax", "cupy")


def main() -> None:
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit(1)
    found: dict[str, str] = {}
    for package in metadata.distributions():
        name = (package.metadata["Name"] or "").lower()
        found.setdefault("cupy" if name.startswith("cupy-") else name, package.version)
    versions = [f"{name} {found[name]}" for name in FRAMEWORKS if name in found]
    python = ".".join(map(str, sys.version_info[:3]))
    print(f"{python} at {sys.executable}; {', '.join(versions) or 'no framework'}")
    if not found.keys() & {"torch", "jax"}:
        print("modules need PyTorch or JAX; install one, or name another Python with --python")


if __name__ == "__main__":
    main()
