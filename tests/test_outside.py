"""Libraries that others wrote: their known faults are found, and nothing else fails."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from findings import assert_all_known, run_snippet, snippets
from outside import PYTHON
from support import ROOT, checked, failures, normcheck, report

pytestmark = pytest.mark.outside

EXAMPLES = ROOT / "examples/outside"
NATIVE = ROOT / ".outside/native"
CONDA = [f"-I{NATIVE}/include", f"-L{NATIVE}/lib", f"-Wl,-rpath,{NATIVE}/lib"]
# The adapters take the GPU where there is one.
ON_CPU = {"env": {**os.environ, "CUDA_VISIBLE_DEVICES": ""}}
SUITE = os.environ.get("OUTSIDE_FLAGS", "").split()


def causes(found):
    return {group["cause"] for subject in found["subjects"] for group in subject["groups"]}


def test_dlib_19_has_a_wrong_dx_and_variance():
    found = report(EXAMPLES / "dlib.cpp", *SUITE, "--", "-ldlib", code=1)
    assert assert_all_known(found) == {"dlib-dx", "dlib-variance"}
    assert {"gamma-index", "one-pass-variance"} <= causes(found)


def test_dlib_20_has_only_the_variance():
    found = report(EXAMPLES / "dlib.cpp", *SUITE, "--", *CONDA, "-ldlib", code=1)
    assert assert_all_known(found) == {"dlib-variance"}
    assert causes(found) == {"one-pass-variance"}


def test_cancellation_in_rstd_alone_is_not_taken_for_a_missing_mean():
    flags = ["--fill", "normal", "--", *CONDA, "-ldlib"]
    assert causes(report(EXAMPLES / "dlib.cpp", *flags, code=1)) == {"one-pass-variance"}


def test_onednn_has_a_mean_term_in_rms_norm():
    found = report(EXAMPLES / "onednn.cpp", *SUITE, "--", *CONDA, "-ldnnl", code=1)
    assert assert_all_known(found) == {"onednn-rms"}
    assert causes(found) == {"extra-dx-term"}


def test_ggml_passes():
    found = report(EXAMPLES / "ggml.c", *SUITE, "--", *CONDA, "-lggml-base", "-lggml-cpu")
    assert found["totals"]["passed"] > 3900


def test_ggml_is_told_its_conventions():
    flags = ["--cases", 60, "--without", "no_affine,no_saved_stats"]
    found = report(EXAMPLES / "ggml.c", *flags, "--", *CONDA, "-lggml-base", "-lggml-cpu", code=1)
    suggested = [subject["passes_with"]["flags"] for subject in found["subjects"]]
    assert suggested == ["--conventions no_affine,no_saved_stats"] * 2


def test_pytorch_fails_only_as_documented():
    flags = ["--python", PYTHON, "--max-crashes", 1000, "--no-shrink"]
    flags += SUITE or ["--cases", 1000]
    found = report(EXAMPLES / "pytorch_ops.py", *flags, code=1, **ON_CPU)
    assert {"torch-cpu-layer-sums", "torch-cpu-group-variance"} <= assert_all_known(found)
    assert found["totals"]["passed"] > 4000


@pytest.mark.parametrize(
    "name", ["llama_rms_norm", pytest.param("jax_layer_norm", marks=pytest.mark.slow)]
)
def test_an_example_passes(name):
    flags = ["--python", PYTHON, "--cases", 200, "--require", "backward"]
    assert checked(EXAMPLES / f"{name}.py", *flags, **ON_CPU)["totals"]["passed"] > 150


@pytest.mark.parametrize("snippet", snippets("cpu"))
def test_a_finding_holds_without_normcheck(snippet):
    flags = [*CONDA, "-ldnnl"] if "dnnl" in snippet[1] else ["-ldlib"]
    run_snippet(snippet, PYTHON, flags)


def test_onnx_passes_and_an_element_that_is_off_fails():
    export = [PYTHON, EXAMPLES / "onnx_cases.py", "cases"]
    lines = subprocess.run(export, capture_output=True, text=True, check=True).stdout.splitlines()
    assert len(lines) == 46
    for folder, *flags in map(str.split, lines):
        normcheck("compare", folder, *flags)
        y = np.load(f"{folder}/y.npy")
        y.flat[abs(y).argmax()] *= 1.001
        np.save(f"{folder}/y.npy", y)
        assert "y: 1 of" in normcheck("compare", folder, *flags, code=1).stdout


TORCH_SUBJECTS = """
import normcheck, torch

class Wrong(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, eps):
        ctx.rstd = torch.rsqrt(x.square().mean(-1, keepdim=True) + eps)
        return x * ctx.rstd
    @staticmethod
    def backward(ctx, dy):
        return dy * ctx.rstd, None

@normcheck.subject(op="rms_norm")
def wrong(x, eps):
    return Wrong.apply(x, eps)

CALLS = ["residual", "optional_grads", "strided", "unaligned", "empty"]

@normcheck.subject(op="layer_norm", accepts=CALLS)
def added(x, residual, weight, eps):
    total = x if residual is None else x + residual
    return torch.nn.functional.layer_norm(total, weight.shape, weight, None, eps), total
"""


def test_autograd_gives_the_backward():
    Path("mine.py").write_text(TORCH_SUBJECTS)
    wrong, added = report("mine.py", "--python", PYTHON, "--cases", 300, code=1)["subjects"]
    assert [group["cause"] for group in wrong["groups"]] == ["missing-dx-term"]
    assert not failures(added)
    assert any("/residual/dsum" in case["id"] for case in added["cases"])


@pytest.mark.parametrize("source", [pytest.param("folder", marks=pytest.mark.slow), "git"])
def test_the_action_pip_installs_the_command_and_check(source):
    shutil.copytree(
        ROOT,
        "source",
        ignore=shutil.ignore_patterns("build", ".git", ".venv", ".outside", ".*cache"),
    )
    git = ["git", "-C", "source", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Import"]):
        subprocess.run([*git, *step], check=True)
    subprocess.run([PYTHON, "-m", "venv", "--system-site-packages", "env"], check=True)
    where = "./source" if source == "folder" else f"git+{Path('source').resolve().as_uri()}"
    quick_build = {**os.environ, "CFLAGS": "-O1", **({"NVCC": ""} if source == "git" else {})}
    Path("test_mine.py").write_text(
        TORCH_SUBJECTS + "\ndef test_it():\n    normcheck.check(wrong, cases=50)\n"
    )
    inputs = {"SUBJECTS": "test_mine.py\n", "ARGS": "--subject added\n--cases 50", "PACKAGE": where}
    inputs |= {"JUNIT": "a report.xml", "PYTHON": "env/bin/python"}
    subprocess.run(["bash", ROOT / "packaging/action.sh"], check=True, env=quick_build | inputs)
    assert 'name="added"' in Path("a report.xml").read_text()
    shutil.rmtree("source")
    tested = subprocess.run(["env/bin/python", "-m", "pytest"], capture_output=True, text=True)
    assert tested.returncode == 1 and "missing-dx-term" in tested.stdout
    listed = subprocess.run(["env/bin/normcheck", "list", "cuda"], capture_output=True, text=True)
    assert ("not built" in listed.stdout) == (source == "git" or not shutil.which("nvcc"))


def test_the_source_distribution_has_all_that_the_build_reads():
    ignored = shutil.ignore_patterns("build", ".*", "*.egg-info")
    shutil.copytree(ROOT, "source", ignore=ignored)
    pack = "from setuptools import build_meta; build_meta.build_sdist('..')"
    subprocess.run([PYTHON, "-c", pack], cwd="source", check=True, capture_output=True)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    planned = subprocess.run(
        "tar xf normcheck-*.tar.gz && make -n -C normcheck-*/ all",
        shell=True,
        capture_output=True,
        text=True,
        env=environment,
    )
    assert planned.returncode == 0 and "No such file" not in planned.stderr, planned.stderr
    assert ("cuda.so" in planned.stdout) == bool(shutil.which("nvcc"))


@pytest.mark.slow
def test_the_wheel_needs_no_compiler():
    subprocess.run([ROOT / "packaging/wheel.sh", "dist"], check=True)
    (wheel,) = Path("dist").glob("*manylinux*.whl")
    subprocess.run([PYTHON, "-m", "venv", "--system-site-packages", "env"], check=True)
    bare = {"env": {"PATH": str(Path("env/bin").resolve())}, "check": True}
    subprocess.run(["pip", "install", "-q", wheel], **bare)
    subprocess.run(["normcheck", "run", "torch.nn:RMSNorm", "--cases=50"], **bare)
    assert b"not built" not in subprocess.check_output(["env/bin/normcheck", "list", "cuda"])


def test_the_github_recipe_and_the_action_pass_actionlint():
    Path(".git").mkdir()
    Path(".github/workflows").mkdir(parents=True)
    Path("normcheck").mkdir()
    shutil.copy(ROOT / "action.yml", "normcheck")
    shutil.copy(ROOT / "examples/ci/github.yml", ".github/workflows")
    subprocess.run([NATIVE / "bin/actionlint"], check=True)


@pytest.mark.parametrize(
    ("name", "count"), [("every_stage", 500), ("torch_fp8", 100), ("jax_modulated", 15)]
)
def test_fusions_agree_with_a_framework_and_its_gradients(name, count):
    flags = ["--python", PYTHON, "--subject", name, "--cases", count]
    subject = checked(ROOT / "tests/subjects/fused_frameworks.py", *flags, **ON_CPU)
    assert subject["totals"]["passed"] > 0.9 * count


def test_jax_is_wide_only_in_an_f64_call():
    Path("narrow.py").write_text(
        "import jax, normcheck\n"
        '@normcheck.subject(op="rms_norm", framework="jax", dtypes=["f64", "f32"])\n'
        "def subject(x, gamma, eps):\n"
        "    assert jax.numpy.ones(1).dtype == x.dtype\n"
        "    return x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + eps) * gamma\n"
    )
    cases = ["--case=rms_norm/f64/2x8", "--case=rms_norm/f32/4x8", "--jobs=1"]
    assert checked("narrow.py", "--python", PYTHON, *cases, **ON_CPU)["totals"]["passed"] == 2
