"""Sweeps and case files choose the cases that they say."""

from pathlib import Path

import pytest
from support import ROOT, checked, normcheck, verdicts

ONE_KIND = ["--op", "rms_norm", "--dtype", "f32"]


def listed(*flags, subject="cpu"):
    return normcheck("list", subject, *flags, "--cases").stdout.splitlines()[1:]


def shapes(names):
    return {name.split("/")[2] for name in names}


def from_file(text, *flags):
    Path("cases.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return listed("--suite", "cases.yaml", *flags)


def test_a_small_sweep_is_exhaustive():
    names = listed("--shape", "B=1..3,S=1/5,H=64..200:64,H", "--op", "layer_norm,group_norm")
    want = {f"{b}x{s}x{h}x{h}" for b in (1, 2, 3) for s in (1, 5) for h in (64, 128, 192)}
    assert shapes(names) == want
    assert len({tuple(name.split("/")[:3]) for name in names}) == len(want) * 2 * 4


def test_a_large_sweep_is_sampled_and_says_so():
    sweep = ["--shape", "1..100,1..500", *ONE_KIND]
    assert len(shapes(listed(*sweep))) == 2000
    assert "49,950 of the 50,000 shapes" in normcheck("run", "cpu", *sweep, "--cases", 50).stdout


def test_list_shows_what_runs():
    flags = ["--shape", "2,4..40", "--seed", 5, "--cases", 30]
    assert normcheck("list", "cpu", *flags).stdout.splitlines()[1:] == list(
        verdicts(checked("cpu", *flags))
    )


def test_the_grid_shows_where_a_sweep_breaks():
    flags = ["--shape", "1/2,7..9", "--dtype", "f32", "--fill", "normal"]
    shown = normcheck("run", "faulty/dropped-tail", *flags, code=1).stdout
    assert "rows \\ cols 7 8 9\n" in shown and " 2 X . X\n" in shown


def test_time_keeps_drawing_new_cases():
    names = [
        case["id"] for case in checked("cpu", "--case", "rms_norm/f32/2x8", "--time", "2s")["cases"]
    ]
    assert len(set(names)) == len(names) > 1


@pytest.mark.parametrize("shape", ["4x2x2x4", "(4, 2, 2, 4)", "[4,2,2,4]", " 4, 2,2 ,4"])
def test_a_shape_has_many_spellings(shape):
    assert listed("--shape", shape) == listed("--shape", "4,2,2,4")


@pytest.mark.parametrize(
    "text",
    [
        "shape: 4,2,2,4\nop: LayerNorm\ndtypes: [half, torch.float32]\n",
        "shapes: [4, 2, 2, 4]  # one shape\nops: layer-norm\ndtype: fp16, float32\n",
        "\ufeffshapes: [(4, 2, 2, 4)]\r\nops: [layernorm]\r\n\r\ndtypes: [f16, f32]\r\n",
        "dtypes: [f16, f32]\ncases:\n- shapes:\n  - [4, 2, 2, 4]\n  ops: layer_norm\n",
        '{"shapes": "4x2x2x4", "ops": "layer_norm", "dtypes": ["f16", "f32"]}'.encode("utf-16"),
    ],
)
def test_a_file_has_many_spellings(text):
    assert from_file(text) == listed(
        "--shape", "4,2,2,4", "--op", "layer_norm", "--dtype", "f16,f32"
    )


def test_flags_override_a_file():
    text = (
        "cases:\n- {shapes: 2x8, ops: rms_norm, dtypes: f32}\n- {shapes: 2x4x3, ops: batch_norm}\n"
    )
    assert {n[:17] for n in from_file(text, "--op", "rms_norm", "--dtype", "f16")} == {
        "rms_norm/f16/2x8/"
    }
    assert shapes(from_file(text, "--shape", "3,5,7")) == {"3x5x7"}
    assert len(from_file(text, "--cases", 5)) == 5


def test_calls_and_ids_are_taken_as_given():
    names = from_file(
        "- rms_norm/f64/3x5/seed=9\n- {shapes: 2x8, calls: [no-dx, inference/no-gamma]}"
    )
    assert names[0] == "rms_norm/f64/3x5/fill=normal/seed=9"
    assert all("/no-dx" in name or "/no-gamma/" in name for name in names[1:])
    assert any("/inference" in name for name in names)


def test_tolerances_go_by_op_dtype_and_tensor():
    def run(tolerance, *flags, code):
        Path("t.yaml").write_text(f"tolerances: [{tolerance}]\ncases: layer_norm/bf16/4x64\n")
        return checked("faulty/bf16-dgamma", "--suite", "t.yaml", *flags, code=code)

    run("{tensor: dgamma, atol: 0.2}", code=0)
    run("{tensor: dgamma, atol: 0.2}", "--atol", 1e-6, code=1)
    run("{tensor: dgamma, op: rms_norm, atol: 0.2}", code=1)
    run("{tensor: dgamma, dtype: f32, atol: 0.2}", code=1)
    assert "--suite=t.yaml" in run("{tensor: dx, atol: 0.2}", code=1)["groups"][0]["replay"]


BOMB = "a: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ops: rms_norm\nshaps: 2x8\n", "bad.yaml:2: unknown key 'shaps'; did you mean 'shapes'?"),
        ("ops: rms_norm\n\nop: layer_norm\n", "bad.yaml:3: duplicate key 'ops'"),
        ("cases:\n- shapes: 2x8\n  dtypes:\n  - int8\n", "bad.yaml:4: dtypes: unknown dtype"),
        ("cases:\n- {shapes: 2x8, calls: no-gama}\n", "bad.yaml:2: calls: unknown part"),
        ("tolerances:\n  - {atoll: 1}\n", "bad.yaml:2: unknown key 'atoll'; did you mean 'atol'?"),
        ("shapes: [2x8\n", "this is not YAML"),
        ("ops: rms_norm\n\tshapes: 2x8\n", "bad.yaml:2: this is not YAML"),
        ("# nothing\n", "it is empty"),
        ("version: 2\nnew: key\n", "up to version 1"),
        ("shapes: 2x8\n---\nshapes: 3x8\n", "a second document"),
        ("shapes: 9999999x9999999\n", "2^40 elements"),
        ("count: 10000001\n", "from 1 to 10,000,000"),
        pytest.param("[" * 100000, "nested more than 16 deep", id="deep"),
        pytest.param(BOMB, "with aliases expanded", id="aliases"),
        pytest.param("#" * (9 << 20), "limit of 8 MiB", id="large"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(text, message):
    Path("bad.yaml").write_text(text)
    assert message in normcheck("run", "cpu", "--suite", "bad.yaml", code=2).stderr


@pytest.mark.parametrize(
    "path", sorted((ROOT / "cases").glob("*.yaml")), ids=lambda path: path.stem
)
def test_a_built_in_suite_is_its_file(path):
    assert listed("--suite", path.stem) == listed("--suite", path) != []


@pytest.mark.parametrize(
    "name", ["racy-dgamma", "flattened-rows", "dbeta-copied", "dbeta-not-summed"]
)
def test_regressions_catch_what_they_are_for(name):
    normcheck("run", f"faulty/{name}", "--suite", "regressions", "--no-shrink", code=1)
