"""Errors of frameworks on a machine that lacks what they compile with, or run on."""

HEADERS = "install Python's headers (python3-dev on Debian and Ubuntu)"

# What PyTorch, Triton, torch.compile and torch.utils.cpp_extension say, and what to do about it.
REMEDIES = {
    "The NVIDIA driver on your system is too old": (
        "the driver is older than this PyTorch's CUDA; update it, or install a PyTorch that was "
        "built for an older CUDA"
    ),
    "Failed to find C compiler": "Triton finds no C compiler; install one, or name it in CC",
    "libcuda.so cannot found": (
        "Triton cannot find the driver; name the folder of libcuda.so.1 in TRITON_LIBCUDA_PATH"
    ),
    "/cuda_utils.c'": f"Triton cannot build its own launcher; {HEADERS}, and check CC",
    "No working C++ compiler found": (
        "torch.compile finds no C++ compiler; install one, or name it in CXX"
    ),
    "Python.h: No such file": f"the compiler finds no Python.h; {HEADERS}",
    "'Python.h' file not found": f"the compiler finds no Python.h; {HEADERS}",
    "Ninja is required": "PyTorch builds extensions with ninja; pip install ninja",
    "CUDA_HOME environment variable is not set": (
        "PyTorch finds no CUDA toolkit; install one, and name it in CUDA_HOME"
    ),
}


class MissingTool(BaseException):
    """No `except Exception` may take it for a fault of the subject, or try another way round it."""


def missing_tool(error: BaseException) -> str:
    """What the machine lacks, and the remedy. It is empty for any other error."""
    if isinstance(error, MissingTool):
        return str(error)
    text = str(error)
    return next((remedy for sign, remedy in REMEDIES.items() if sign in text), "")


def stop_if_tool_is_missing(error: Exception) -> None:
    if remedy := missing_tool(error):
        raise MissingTool(remedy) from None
