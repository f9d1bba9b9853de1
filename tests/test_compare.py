"""Folders of .npy files, as NumPy writes them."""

import pickle
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.format import write_array
from support import checked, normcheck

LAYER_NORM = ["compare", "d", "--op", "layer_norm"]


def layer_norm(dtype=np.float32, shape=(3, 4, 24), ddof=0):
    random = np.random.default_rng(1)
    sizes = (shape, shape, shape[-1], shape[-1])
    x, dy, gamma, beta = (random.normal(size=size).astype(dtype).astype(float) for size in sizes)
    mean = x.mean(-1, keepdims=True)
    rstd = 1 / np.sqrt(x.var(-1, keepdims=True, ddof=ddof) + 1e-5)
    xhat, w = (x - mean) * rstd, dy * gamma
    dx = rstd * (w - w.mean(-1, keepdims=True) - xhat * (w * xhat).mean(-1, keepdims=True))
    tensors = {"x": x, "dy": dy, "gamma": gamma, "beta": beta, "y": xhat * gamma + beta, "dx": dx}
    tensors |= {"dgamma": (dy * xhat).sum((0, 1)), "dbeta": dy.sum((0, 1))}
    statistics = {"mean": mean.astype("f4"), "rstd": rstd.astype("f4")}
    return {name: value.astype(dtype) for name, value in tensors.items()} | statistics


def save(tensors, version=None):
    Path("d").mkdir(exist_ok=True)
    for name, value in tensors.items():
        with open(f"d/{name}.npy", "wb") as file:
            write_array(file, value, version)


FORMS = {
    "plain": lambda value: value,
    "fortran": np.asfortranarray,
    "big-endian": lambda value: value.astype(value.dtype.newbyteorder(">")),
    "keep-dims": lambda value: value.reshape(1, 1, -1) if value.ndim == 1 else value,
    "flat": lambda value: value.ravel() if value.shape[-1] == 1 else value,
}


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.filterwarnings("ignore:Stored array in format")
def test_every_form_of_file_is_read(form, version):
    tensors = layer_norm()
    save({name: form(value) for name, value in tensors.items()}, version)
    normcheck(*LAYER_NORM)
    tensors["dx"][1, 2, 3] *= 1.001
    save({"dx": form(tensors["dx"])}, version)
    assert "dx: 1 of 288 elements outside their budget" in normcheck(*LAYER_NORM, code=1).stdout


@pytest.mark.parametrize(("stored", "flags"), [("V2", []), ("u2", []), ("f4", ["--dtype", "bf16"])])
def test_bf16_is_read(stored, flags):
    def convert(value):
        return value.astype("f4") if stored == "f4" or value.itemsize == 4 else value.view(stored)

    save({name: convert(value) for name, value in layer_norm(ml_dtypes.bfloat16).items()})
    assert "PASS d layer_norm/bf16/3x4x24" in normcheck(*LAYER_NORM, *flags).stdout


def test_the_usual_names_are_known_and_others_are_named():
    names = {"x": "input", "gamma": "Weight", "beta": "bias", "y": "output", "dy": "grad_output"}
    names |= {
        "dx": "grad_x",
        "dgamma": "weight_grad",
        "dbeta": "dbias",
        "mean": "loss",
        "rstd": "invstd",
    }
    save({names[name]: value for name, value in layer_norm().items()})
    assert "no use was found for loss.npy" in normcheck(*LAYER_NORM, code=3).stdout
    shown = normcheck(*LAYER_NORM, "--ignore-unknown").stdout
    assert "dbeta: 0 of 24 wrong" in shown
    assert "no file for mean; unknown names: loss.npy" in shown


def test_a_cause_is_named_from_y_alone():
    tensors = layer_norm(ddof=1)
    save({name: tensors[name] for name in ("x", "gamma", "beta", "y")})
    (group,) = checked("d", "--op", "layer_norm", command="compare", code=1)["groups"]
    assert group["cause"] == "unbiased-variance"
    assert group["replay"].endswith("compare d --op=layer_norm")


@pytest.mark.parametrize(
    ("case", "flags"),
    [
        ("group_norm/f16/2x6x5/groups=3", ""),
        ("batch_norm/f32/4x3x5/momentum=0.75/running", "--momentum 0.75"),
        ("batch_norm/f64/4x3x5/inference/running", ""),
        ("rms_norm/f32/2x3x4/axis=1/eps=0.1/beta/residual/dsum", "--eps 0.1"),
    ],
)
def test_a_dump_compares_as_it_ran(case, flags):
    normcheck("explain", "cpu", case, "--dump", "d")
    assert (
        f"PASS d {case}/"
        in normcheck("compare", "d", "--op", case.split("/")[0], *flags.split()).stdout
    )


def rewrite(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (rewrite(lambda data: data[:-1]), "is truncated"),
        (rewrite(lambda data: data[:20]), "is truncated"),
        (rewrite(lambda data: pickle.dumps([1])), "a pickle"),
        (lambda path: np.save(path, np.array([{}], object)), "pickled objects"),
        (lambda path: np.save(path, np.zeros(24, int)), "dtype '<i8'"),
        (lambda path: np.save(path, np.zeros(25, "f4")), "has shape (25)"),
        (lambda path: np.save("d/weight.npy", np.zeros(24, "f4")), "are both gamma"),
    ],
)
def test_a_bad_file_exits_2_with_its_name(damage, message):
    save(layer_norm())
    damage(Path("d/gamma.npy"))
    error = normcheck(*LAYER_NORM, code=2).stderr
    assert "d/gamma.npy" in error and message in error


def test_inputs_alone_are_no_pass():
    save({"x": layer_norm()["x"]})
    assert "no output to judge" in normcheck(*LAYER_NORM, code=2).stderr
    save({"x": np.full((2, 8), np.nan, "f4"), "y": np.zeros((2, 8), "f4")})
    assert "not finite" in normcheck(*LAYER_NORM, code=3).stdout


def widened(dtype):
    return lambda value: value.astype(dtype)


@pytest.mark.parametrize(
    ("worked_in", "saved_as", "flag"),
    [
        (ml_dtypes.bfloat16, widened("f4"), "bf16"),
        (np.float16, widened("f4"), "f16"),
        (np.float16, lambda value: value.view("u2") if value.itemsize == 2 else value, "f16"),
        (np.float32, widened("f8"), "f32"),
    ],
)
def test_values_that_could_be_of_two_dtypes_are_asked_about(worked_in, saved_as, flag):
    save({name: saved_as(value) for name, value in layer_norm(worked_in).items()})
    assert f"pass only as {flag}; give --dtype" in normcheck(*LAYER_NORM, code=2).stderr
    normcheck(*LAYER_NORM, "--dtype", flag)
    save({name: saved_as(value) for name, value in layer_norm(worked_in, ddof=1).items()})
    normcheck(*LAYER_NORM, "--dtype", flag, code=1)
    assert normcheck(*LAYER_NORM, code=None).returncode in (1, 3)


def test_a_modules_name_may_come_before_a_files():
    tensors = layer_norm()
    names = {"gamma": "ln.weight", "beta": "h.0.ln.bias", "dgamma": "ln.weight.grad"}
    save({names.get(name, name): value for name, value in tensors.items()})
    assert "dgamma: 0 of 24 wrong" in normcheck(*LAYER_NORM).stdout
    save({"other.y": tensors["x"]})
    assert "no use was found for other.y.npy" in normcheck(*LAYER_NORM, code=3).stdout


def test_a_parameter_of_unknown_name_is_asked_about():
    tensors = layer_norm()
    save({name: tensors[name] for name in ("x", "y", "beta")} | {"norm_w": tensors["gamma"]})
    assert "without norm_w.npy" in normcheck(*LAYER_NORM, code=2).stderr
    normcheck(*LAYER_NORM, "--ignore-unknown", code=1)


def test_arrays_that_cannot_be_of_the_call_are_only_named():
    save(layer_norm() | {"loss": np.float32([1]), "labels": np.arange(24), "logits": np.ones(7)})
    assert "unknown names: labels.npy, logits.npy, loss.npy" in normcheck(*LAYER_NORM).stdout


def test_rows_may_be_flattened_but_not_transposed():
    tensors = layer_norm()
    save(tensors | {"y": tensors["y"].reshape(12, 24), "mean": tensors["mean"].reshape(12, 1)})
    normcheck(*LAYER_NORM)
    save(tensors | {"x": tensors["x"].reshape(12, 24)})
    normcheck(*LAYER_NORM)
    save(tensors | {"y": tensors["y"].reshape(12, 24).T})
    assert "has shape (24,12)" in normcheck(*LAYER_NORM, code=2).stderr.replace("x", ",")
