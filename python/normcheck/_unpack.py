"""For `compare`: _unpack.py FOLDER ARCHIVE... writes the tensors of each as FOLDER/0/NAME.npy on.

It runs by itself under any Python. Only .pt files need a package, which is PyTorch.
"""

import ctypes
import importlib
import json
import re
import struct
import sys
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

# One call has a few dozen at most. More is a checkpoint, which would take long to write out.
MOST_TENSORS = 100

# A name, and the bytes of its .npy file.
Entries = Iterator[tuple[str, bytes]]


def npy_header(dtype: str, size: int, shape: Sequence[int]) -> bytes:
    """`dtype` is as PyTorch or safetensors spells it, and `size` is that of an element."""
    dtype = dtype.lower().removeprefix("torch.")
    if dtype.startswith("bf"):
        code = "V2"
    elif dtype == "bool":
        code = "b1"
    elif size == 1:
        code = "i1" if dtype.startswith("i") else "u1"
    else:
        code = f"{dtype[0]}{size}"
    header = repr({"descr": f"<{code}", "fortran_order": False, "shape": tuple(shape)}) + "\n"
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode()


def npy_parts(tensor: Any) -> tuple[bytes, Any]:
    """The header and the data of a PyTorch tensor."""
    dense = tensor.detach().cpu().contiguous()
    data = (ctypes.c_char * (dense.numel() * dense.element_size())).from_address(dense.data_ptr())
    vars(data)["owner"] = dense
    return npy_header(str(dense.dtype), dense.element_size(), dense.shape), data


def require_few(count: int) -> None:
    if count > MOST_TENSORS:
        raise ValueError(f"it holds {count} tensors, over the {MOST_TENSORS} of one call")


def npz_entries(path: Path) -> Entries:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        require_few(len(names))
        for name in names:
            yield name.removesuffix(".npy"), archive.read(name)


def safetensors_header(name: str, tensor: dict[str, Any]) -> bytes:
    dtype, shape = tensor["dtype"], tensor["shape"]
    digits = re.search(r"\d+", dtype)
    bits = int(digits[0]) if digits else 8
    if dtype == "F4" and shape and shape[-1] % 2 == 0:  # its shape counts codes, two to a byte
        return npy_header(dtype, 1, [*shape[:-1], shape[-1] // 2])
    if bits % 8:
        raise ValueError(f"{name} is {dtype} of shape {shape}; save its values as f32")
    return npy_header(dtype, bits // 8, shape)


def safetensors_entries(path: Path) -> Entries:
    with path.open("rb") as file:
        start = 8 + int.from_bytes(file.read(8), "little")
        if start > path.stat().st_size:
            raise ValueError("it is truncated, or is no safetensors file")
        tensors = json.loads(file.read(start - 8))
        metadata = tensors.pop("__metadata__", None) or {}
        require_few(len(tensors))
        for name, tensor in tensors.items():
            begin, end = tensor["data_offsets"]
            if start + end > path.stat().st_size:
                raise ValueError(f"it is truncated in {name}")
            file.seek(start + begin)
            yield name, safetensors_header(name, tensor) + file.read(end - begin)
    if "eps" in metadata and "eps" not in tensors:
        yield "eps", npy_of_number(float(metadata["eps"]))


def npy_of_number(value: float) -> bytes:
    return npy_header("f64", 8, ()) + struct.pack("<d", value)


def leaves(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, (Mapping, list, tuple)):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from leaves(item, f"{name}.{key}" if name else str(key))
    elif isinstance(value, float) or hasattr(value, "data_ptr"):
        yield name or "tensor", value


def torch_entries(path: Path) -> Entries:
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        raise ValueError(
            f"it needs PyTorch, which {sys.executable} lacks; name another with --python"
        ) from None
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:
        if "weights_only" not in str(error):
            raise
        raise ValueError(
            "PyTorch will not load it with weights_only; save a dict of plain tensors"
        ) from None
    found = list(leaves(saved, ""))
    require_few(len(found))
    for name, value in found:
        yield name, npy_of_number(value) if isinstance(value, float) else b"".join(npy_parts(value))


def unpack(archive: Path, folder: Path) -> None:
    readers = {".npz": npz_entries, ".safetensors": safetensors_entries}
    folder.mkdir()
    for name, content in readers.get(archive.suffix.lower(), torch_entries)(archive):
        path = folder / (name.replace("/", ".").lstrip(".") + ".npy")
        if path.exists():
            raise ValueError(f"it holds {name} twice")
        path.write_bytes(content)


def main(folder: str, *archives: str) -> None:
    for index, archive in enumerate(archives):
        try:
            unpack(Path(archive), Path(folder, str(index)))
        except Exception as error:
            reason = " ".join(str(error).split())[:300]
            if type(error) is not ValueError:
                reason = f"it cannot be read ({type(error).__name__}: {reason}); write it again"
            Path(folder, "complaint").write_bytes(f"{archive}: {reason}".encode(errors="replace"))
            sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
