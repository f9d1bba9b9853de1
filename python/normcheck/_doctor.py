"""Prints this Python and its frameworks, and then what it lacks.

With --has-gpu it imports PyTorch, to see whether that can use the GPU.
"""

import contextlib
import importlib
import sys
from importlib import metadata

FRAMEWORKS = ("numpy", "torch", "triton", "jax", "cupy", "cupy-cuda12x", "cupy-cuda13x")


def try_torch_on_gpu() -> None:
    try:
        torch = importlib.import_module("torch")
    except Exception as error:
        print(f"PyTorch cannot be imported; install it again ({' '.join(str(error).split())})")
        return
    if not torch.cuda.is_available():
        build = f"CUDA {torch.version.cuda}" if torch.version.cuda else "the CPU alone"
        print(
            f"this PyTorch was built for {build}, and cannot use the GPU; install one that was "
            "built for the driver's CUDA"
        )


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
    elif "torch" in found and "--has-gpu" in sys.argv:
        try_torch_on_gpu()


if __name__ == "__main__":
    main()
