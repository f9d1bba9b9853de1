"""What the build makes of other people's CUDA toolkits and environments."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import NORMCHECK, ROOT, script, stand_in

pytestmark = pytest.mark.emulated  # as they need nvcc
REAL_NVCC = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"


def planned(*arguments, **variables):
    """The commands that make would run in an empty build folder, and what it says."""
    environment = {k: v for k, v in stand_in(**variables).items() if not k.startswith("MAKE")}
    environment["STAND_IN_LOG"] = os.devnull
    command = ["make", "-C", ROOT, "-n", "V=1", f"BUILD={Path('out').resolve()}", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout, done.stderr


@pytest.mark.parametrize(
    ("nvcc", "variables", "reason"),
    [
        ("echo 'Cuda compilation tools, release 11.5, V11.5.119'", {}, "12.0 or later is needed"),
        (
            f'[ "$1" = --version ] && exec {REAL_NVCC} "$@"\n'
            'echo "error: unsupported GNU version"; exit 1',
            {},
            "unsupported GNU version",
        ),
        (f'exec {REAL_NVCC} "$@"', {"STAND_IN_ARCHITECTURE": "20"}, "the GPU is sm_20"),
    ],
    ids=["too old", "with too new a gcc", "for too old a GPU"],
)
def test_the_rest_is_built_beside_an_nvcc_that_is(nvcc, variables, reason):
    commands, said = planned(f"NVCC={script('nvcc', nvcc)}", **variables)
    assert reason in said
    assert "subjects/faulty.so" in commands
    assert "cuda.so" not in commands


def test_a_wrapped_nvcc_builds_for_the_drivers_gpu_with_the_named_host_compiler():
    """The nvcc on PATH may itself be a script that lies outside its toolkit."""
    outside_toolkit = script("nvcc", f'exec {REAL_NVCC} "$@"')
    wrapped = f"NVCC={script('ccache', 'exec $@')} {outside_toolkit}"
    commands, _ = planned(wrapped, "CXX=c++", "run", STAND_IN_ARCHITECTURE="86")
    assert "-ccbin=c++" in commands
    assert "-arch=sm_86" in commands
    assert "--emulate" not in commands
    root = re.search(r"^CUDA_ROOT := (.+)", Path("out/cuda.mk").read_text(), re.MULTILINE)[1]
    assert Path(root, "bin/nvcc").is_file()
    assert Path(root, "nvvm").is_dir()


@pytest.mark.parametrize(
    ("release", "has_lines"), [("12.0", False), ("12.1", False), ("12.2", True), ("12.10", True)]
)
def test_line_info_is_left_out_where_it_crashes_ptxas(release, has_lines):
    nvcc = script(
        "nvcc",
        f'[ "$1" = --version ] && echo "Cuda compilation tools, release {release}, V" && exit\n'
        f'case "$*" in *kernel.cu*) echo "flags: $*"; exit 1;; esac\nexec {REAL_NVCC} "$@"',
    )
    commands, _ = planned(f"NVCC={nvcc}", STAND_IN_ARCHITECTURE="90")
    built_in = [line for line in commands.splitlines() if "-c kernels/cuda/fused.cu" in line]
    assert {"-lineinfo" in line for line in built_in if "sm_90" in line} == {has_lines}
    assert {"-lineinfo" in line for line in built_in if "compute_80" in line} == {True}

    Path("kernel.cu").touch()
    environment = stand_in(NVCC=str(nvcc), STAND_IN_ARCHITECTURE="90")
    for flags, wanted in [([], has_lines), (["--emulate"], True)]:
        command = [NORMCHECK, "run", "kernel.cu", *flags]
        said = subprocess.run(command, capture_output=True, text=True, env=environment).stderr
        assert "flags: " in said
        assert ("-lineinfo" in said) == wanted


@pytest.mark.parametrize("version", [8, 9])
def test_cudnn_as_pypi_packs_it(version):
    """Version 9 has no libcudnn.so there."""
    home = Path("cudnn").resolve()
    (home / "lib").mkdir(parents=True)
    (home / "include").mkdir()
    (home / "include/cudnn.h").write_text(
        f"#define CUDNN_MAJOR {version}\nlong cudnnGetVersion(void);\n"
    )
    compiler = ["cc", "-shared", "-x", "c", "-", "-o", home / f"lib/libcudnn.so.{version}"]
    subprocess.run(
        compiler, input="long cudnnGetVersion(void) { return 1; }", text=True, check=True
    )
    commands, said = planned(CUDNN_HOME=str(home))
    assert (f"-L{home}/lib" in commands) == (version == 9)
    assert ("older than 9" in said) == (version == 8)


def test_the_build_folder_is_not_condas_build_triple():
    environment = {k: v for k, v in os.environ.items() if not k.startswith("MAKE")}
    environment["BUILD"] = "x86_64-conda-linux-gnu"
    command = ["make", "-C", ROOT, "-n", "clean"]
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert "rm -rf build\n" in done.stdout


def test_the_packages_command_never_starts_itself():
    """As after `pip install -e .`, the package is the checkout's."""
    shutil.copytree(ROOT / "python", "checkout/python")
    Path("bin").mkdir()
    script("bin/normcheck", "echo the console script")
    environment = {**os.environ, "PYTHONPATH": "checkout/python", "PATH": "bin"}
    command = [sys.executable, "-m", "normcheck", "--version"]
    assert (
        "is missing"
        in subprocess.run(command, capture_output=True, text=True, env=environment).stderr
    )
    Path("checkout/build").symlink_to(NORMCHECK.parent)
    assert subprocess.check_output(command, text=True, env=environment).startswith("normcheck 0")
