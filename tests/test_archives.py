"""`compare` gives a .npz, .safetensors or .pt file the verdict of a folder of .npy files."""

import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from outside import PYTHON, run_python
from safetensors.numpy import save_file
from support import checked, normcheck

NAMES = ["x", "gamma", "y", "dy", "dx"]


def dumped(dtype="f32"):
    normcheck("explain", "cpu", f"rms_norm/{dtype}/4x24/eps=0.001", "--dump", "folder")
    tensors = {name: np.load(f"folder/{name}.npy") for name in NAMES}
    if dtype == "bf16":
        return {
            name: t.view(ml_dtypes.bfloat16) if t.itemsize == 2 else t.astype(ml_dtypes.bfloat16)
            for name, t in tensors.items()
        }
    return tensors


def compare(path, *flags, code=0, python=sys.executable):
    return normcheck("compare", path, "--op=rms_norm", "--python", python, *flags, code=code)


WRITERS = {
    "call.npz": lambda tensors, path: np.savez(path, **tensors),
    "packed.npz": lambda tensors, path: np.savez_compressed(path, **tensors),
    "call.safetensors": save_file,
}


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
@pytest.mark.parametrize("path", WRITERS)
def test_an_archive_passes_until_its_gradient_is_wrong(path, dtype):
    tensors = dumped(dtype)
    WRITERS[path](tensors, path)
    (case,) = checked(path, "--op=rms_norm", "--eps=1e-3", command="compare")["cases"]
    assert f"/{dtype}/4x24" in case["id"] and case["backward"]["reference"] == "pass"
    WRITERS[path](tensors | {"dx": tensors["dx"] + tensors["dx"]}, path)
    assert f"compare {path}" in compare(path, "--eps=1e-3", code=1).stdout


def test_names_may_have_prefixes_and_eps_may_be_among_them():
    tensors = dumped()
    named = {"model.norm.weight": tensors.pop("gamma"), "../x.grad": tensors.pop("dx")}
    np.savez("call.npz", **tensors, **named, eps=1e-3, step=7)
    shown = compare("call.npz").stdout
    assert "eps=0.001" in shown and "unknown names: step" in shown and "dx: 0 of 96" in shown
    compare("call.npz", "--eps=0.1", code=1)


def test_a_folder_may_hold_an_archive_for_a_tensor():
    tensors = dumped()
    Path("folder/dx.npy").unlink()
    Path("folder/model.safetensors").write_text("no part of the call")
    for factor, code in ((1, 0), (2, 1)):
        np.savez("folder/dx.npz", factor * tensors["dx"])
        compare("folder", "--eps=1e-3", "--ignore-unknown", code=code)
        compare("folder", "--eps=1e-3", code=code or 3)


def test_a_brief_comparison_has_the_same_verdict():
    tensors = dumped()
    assert "0 of 96 wrong" not in compare("folder", "--eps=1e-3", "--brief").stdout
    np.save("folder/dx.npy", 2 * tensors["dx"])
    assert "96 of 96 wrong" in compare("folder", "--eps=1e-3", "--brief", code=1).stdout


def test_bad_archives_are_named():
    tensors = dumped()
    for path, write in WRITERS.items():
        write(tensors, path)
        Path(path).write_bytes(Path(path).read_bytes()[:-30])
        assert f"{path}: it " in compare(path, code=2).stderr
    for content, reason in (
        ({"y": tensors["y"], "arr": tensors["x"]}, "has no x"),
        (tensors | {"input": tensors["x"]}, "are both x"),
        (tensors | {"x": np.array([{}])}, "bad.npz[x]: it holds pickled objects"),
        ({f"t{i}": np.zeros(1) for i in range(101)}, "101 tensors"),
    ):
        np.savez("bad.npz", **content)
        assert reason in compare("bad.npz", code=2).stderr
    assert "--python" in compare("bad.npz", python="no-such-python", code=2).stderr


@pytest.mark.outside
def test_a_pt_file_is_read_with_weights_only():
    run_python("""
        import torch
        x, weight = torch.randn(8, 24).bfloat16()[::2], torch.rand(24).bfloat16()
        y = torch.rms_norm(x, (24,), weight, 0.1)
        torch.save({"inputs": {"x": x, "weight": weight, "eps": 0.1}, "out": y}, "call.pt")
        torch.save(torch.nn.RMSNorm(24), "module.pt")
    """)
    assert "bf16/4x24/eps=0.1" in compare("call.pt", python=PYTHON).stdout
    assert "weights_only" in compare("module.pt", python=PYTHON, code=2).stderr


@pytest.mark.outside
def test_four_bit_codes_as_pytorch_saves_them():
    """A .pt file counts their bytes, and a .safetensors file counts the codes."""
    fusion = "quant-blocks/dtypes=y:e2m1/scales=e4m3"
    normcheck("explain", "cpu", f"rms_norm/f32/4x64/{fusion}", "--dump", "folder")
    codes = np.load("folder/y.npy").astype(ml_dtypes.float4_e2m1fn).view(np.uint8)
    np.save("folder/y.npy", codes[:, ::2] | codes[:, 1::2] << 4)
    run_python("""
        import numpy, torch
        from safetensors.torch import save_file
        names = ["x", "gamma", "y", "y_scale", "global_scale"]
        call = {name: torch.from_numpy(numpy.load(f"folder/{name}.npy")) for name in names}
        signs = 0x88
        for name, codes in ("right", call["y"]), ("wrong", call["y"] ^ signs):
            saved = call | {"y": codes.view(torch.float4_e2m1fn_x2)}
            save_file(saved, f"{name}.safetensors")
            torch.save(saved, f"{name}.pt")
    """)
    for ending in ("pt", "safetensors"):
        compare(f"right.{ending}", "--fusion", fusion, python=PYTHON)
        compare(f"wrong.{ending}", "--fusion", fusion, python=PYTHON, code=1)
