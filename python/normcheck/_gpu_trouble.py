"""Tells a framework that has no GPU from one that cannot use the GPU that is there."""

import os
from typing import Any

from ._missing_tools import missing_tool

# What PyTorch says of a machine with no GPU. Error 34 is the toolkit's stub in the driver's place.
NO_GPU = ("Found no NVIDIA driver", "No CUDA GPUs are available", "No HIP GPUs", "Error 34:")
ON_CPU = "CUDA_VISIBLE_DEVICES= checks a module on the CPU"


def are_gpus_hidden() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")


def torch_gpu_trouble(torch: Any) -> str:
    """The cause and the remedy. It is empty if PyTorch can use a GPU, or has none to use."""
    if are_gpus_hidden() or not torch.backends.cuda.is_built() or torch.cuda.is_available():
        return ""
    try:
        torch.cuda.init()
    except RuntimeError as error:
        said = " ".join(str(error).split())
        if not any(sign in said for sign in NO_GPU):
            cause = missing_tool(error) or f"PyTorch cannot use the GPU: {said}"
            return f"{cause}; {ON_CPU}"
    return ""
