"""Small arrays for probes, in any framework."""

import importlib
from typing import Any

from .._tables import DTYPES
from .layout import Shape


class Arrays:
    """Probes work in f64 on the host: in PyTorch for its subjects, and in NumPy for the rest."""

    def __init__(self, framework: str, device: str) -> None:
        self.framework, self.device = framework, device
        self.host: Any = importlib.import_module("torch" if framework == "torch" else "numpy")

    def normal(self, shape: Shape, seed: int) -> Any:
        if self.framework != "torch":
            return self.host.random.default_rng(seed).standard_normal(shape)
        generator = self.host.Generator().manual_seed(seed)
        return self.host.randn(shape, generator=generator, dtype=self.host.float64, device="cpu")

    def full(self, shape: Shape, value: float) -> Any:
        return self.host.full(shape, value, dtype=self.host.float64)

    def given(self, values: Any, dtype: str) -> Any:
        name = DTYPES[dtype].long_name
        if self.framework == "torch":
            return values.to(self.device, getattr(self.host, name), copy=True)
        library = importlib.import_module(
            "jax.numpy" if self.framework == "jax" else self.framework
        )
        return library.array(values, dtype=name)

    def on_host(self, array: Any) -> Any:
        if self.framework == "torch":
            return array.detach().to("cpu", self.host.float64)
        return self.host.asarray(array.get() if self.framework == "cupy" else array, "float64")
