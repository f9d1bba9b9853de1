"""The frameworks by name. Each imports its library only when a subject asks for it."""

import os

from ._cupy import CuPy
from ._jax import Jax
from ._numpy import Framework
from ._torch import Torch

FRAMEWORKS: dict[str, type[Framework]] = {
    "torch": Torch,
    "jax": Jax,
    "cupy": CuPy,
    "numpy": Framework,
}


def prepare_environment() -> None:
    """Several workers share the machine, so none may take all of its cores or its GPU."""
    os.environ.setdefault("OMP_NUM_THREADS", "2")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
