"""Other people's GPUs, drivers and schedulers. The stand-in driver plays the GPUs."""

import fcntl
import json
import os
import resource
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import NORMCHECK, ROOT, checked, compile_library, normcheck, report, script, stand_in

FEW = ("--shape=4,H=8..47", "--cases=40")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return compile_library("on_stand_in.c", tmp_path_factory.mktemp("machines") / "subject.so")


def said(done):
    return " ".join((done.stdout + done.stderr).split())


@pytest.mark.parametrize(
    ("variable", "error", "remedy"),
    [
        ("LAUNCH_ERROR", "cudaErrorInsufficientDriver", "update it"),
        ("LAUNCH_ERROR", "cudaErrorCallRequiresNewerDriver", "update it"),
        ("LAUNCH_ERROR", "cudaErrorUnsupportedPtxVersion", "older nvcc"),
        ("LAUNCH_ERROR", "cudaErrorNoKernelImageForDevice", "build it again here"),
        ("LAUNCH_ERROR", "cudaErrorJitCompilationDisabled", "CUDA_DISABLE_PTX_JIT"),
        ("FAILS_WITH", "CUDA error: uncorrectable ECC error encountered", "hardware fault"),
        ("FAILS_WITH", "CUDA error: no kernel image is available for execution", "another GPU"),
        ("FAILS_WITH", "CUDAPluggableAllocator does not yet support getDeviceStats", "guard=False"),
        ("FAILS_WITH", "cuDNN gives CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED", "install it again"),
        ("DECLINES_WITH", "CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE", "install it again"),
        ("DECLINES_WITH", "CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING", "NVRTC"),
    ],
)
def test_a_mismatch_is_neither_a_failure_nor_a_pass(library, variable, error, remedy):
    environment = stand_in(**{variable: error}, STAND_IN_VERSION="12040")
    text = said(normcheck("run", library, *FEW, code=3, env=environment))
    assert all(part in text for part in (error, remedy, "toolkit 13.2", "(CUDA 12.4), sm_90"))
    assert " 0 failed" in text


def test_a_launch_that_the_kernel_gets_wrong_still_fails(library):
    environment = stand_in(LAUNCH_ERROR="cudaErrorInvalidConfiguration")
    normcheck("run", library, *FEW, "--no-shrink", code=1, env=environment)


@pytest.mark.parametrize(
    ("fault", "code", "text"), [("214", 3, "hardware fault"), ("715", 1, "ILLEGAL_INSTRUCTION")]
)
def test_only_a_fault_of_the_hardware_is_not_the_kernels(library, fault, code, text):
    flags = ("--cases=2", "--no-shrink")
    done = normcheck("run", library, FEW[0], *flags, code=code, env=stand_in(STAND_IN_FAULT=fault))
    assert text in said(done)


@pytest.mark.parametrize("lock", ["STAND_IN_EXCLUSIVE_LOCK", "STAND_IN_MEMORY_LOCK"])
def test_a_gpu_with_room_for_one_worker_gets_one(library, lock):
    subject = checked(library, *FEW, "--jobs=4", env=stand_in(**{lock: "lock"}))
    assert subject["totals"]["passed"] == 40
    assert 1 <= Path("log").read_text().count("refused") <= 4


@pytest.mark.parametrize(
    ("lock", "cause"),
    [
        ("STAND_IN_EXCLUSIVE_LOCK", "another process holds it"),
        ("STAND_IN_MEMORY_LOCK", "no GPU memory"),
    ],
)
def test_a_gpu_that_another_job_holds_is_incomplete(library, lock, cause):
    with Path("lock").open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        done = normcheck("run", library, *FEW, "--jobs=2", code=3, env=stand_in(**{lock: "lock"}))
    assert cause in said(done)


def test_a_driver_that_does_not_start_is_incomplete_even_where_cuda_is_optional(library):
    done = normcheck("run", library, *FEW, code=3, env=stand_in(STAND_IN_INIT_ERROR="803"))
    assert "SYSTEM_DRIVER_MISMATCH" in said(done)
    assert "reload the driver" in said(done)


def test_a_virtual_gpu_runs_without_guard_pages_and_says_so(library):
    subject = checked(library, *FEW, env=stand_in(STAND_IN_VIRTUAL_GPU="1"))
    assert subject["totals"]["passed"] == 40
    assert any("cannot have guard pages" in gap for gap in subject["unchecked"])
    overrunning = stand_in(STAND_IN_VIRTUAL_GPU="1", WRITES_PAST_Y="1")
    subject = checked(library, *FEW, "--no-shrink", code=1, env=overrunning)
    assert subject["totals"]["failed"] == 40


def test_a_child_that_returns_from_the_subject_does_not_take_the_workers_place(library):
    assert checked(library, *FEW, env=stand_in(FORKS="1"))["totals"]["passed"] == 40


@pytest.mark.parametrize(
    ("variables", "card"),
    [({"STAND_IN_GPUS": "2"}, "stand-in 1"), ({"CUDA_VISIBLE_DEVICES": "4,6,7"}, "stand-in 7")],
)
def test_more_ranks_than_gpus_take_turns(library, variables, card):
    environment = stand_in(SLURM_LOCALID="5", **variables)
    assert report(library, *FEW, "--device=auto", env=environment)["card"] == card


def fake_nvcc():
    """It knows sm_75 to sm_90, and otherwise only notes how it was called."""
    text = (
        '[ "$1" = --list-gpu-arch ] && exec printf "compute_%s\\n" 75 80 90 86\n'
        '[ "$1" = --version ] && exec echo "Cuda compilation tools, release 12.4, V12.4.1"\n'
        'echo "$@" >flags; exit 1'
    )
    return str(script("nvcc", text))


@pytest.mark.parametrize(("gpu", "flag"), [("86", "-arch=sm_86"), ("120", "-arch=sm_90")])
def test_the_driver_says_what_to_build_for(gpu, flag):
    """As under WSL2, there is nothing of NVIDIA's in /dev."""
    environment = stand_in(NVCC=fake_nvcc(), STAND_IN_ARCHITECTURE=gpu)
    normcheck("init", env=environment)
    normcheck("run", "my_kernel.cu", code=2, env=environment)
    assert flag in Path("flags").read_text().split()


def test_doctor_describes_the_machine_and_what_it_lacks():
    gpus = {"STAND_IN_GPUS": "2", "STAND_IN_ARCHITECTURE": "70", "STAND_IN_VIRTUAL_GPU": "1"}
    environment = stand_in(
        NVCC=fake_nvcc(), CXX="no-such-c++", STAND_IN_EXCLUSIVE_LOCK="lock", **gpus
    )
    shown = normcheck("doctor", "--python", sys.executable, env=environment).stdout
    found, lacking = (" ".join(part.split()) for part in shown.split("Cannot be checked here"))
    for part in ("release 12.4", "(CUDA 13.0)", "GPU 1 stand-in 0, sm_70", "one process at a time"):
        assert part in found
    assert "cpu works" in found
    assert "numpy " in found
    for part in ("no-such-c++ does not run", "no longer builds for sm_70", "no virtual memory"):
        assert part in lacking
    assert len(shown.splitlines()) <= 24


def test_doctor_points_to_the_emulator_where_there_is_no_gpu():
    shown = said(normcheck("doctor", "--python=no-such-python", env=stand_in(STAND_IN_GPUS="0")))
    assert "CUDA_ERROR_NO_DEVICE); --emulate" in shown
    assert "no-such-python does not run" in shown


@pytest.mark.gpu
def test_doctor_runs_the_built_in_kernels():
    assert "cuda works" in said(normcheck("doctor"))


ARRAY = "SLURM_JOB_ID=9 SLURM_ARRAY_TASK_MIN=0 SLURM_ARRAY_TASK_STEP=1 SLURM_ARRAY_TASK_COUNT=3"


@pytest.mark.parametrize(
    ("variables", "shard"),
    [
        ("SLURM_JOB_ID=9 SLURM_PROCID=0 SLURM_NTASKS=8", "1/1"),
        ("SLURM_JOB_ID=9 SLURM_PROCID=3 SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=4", "4/4"),
        (f"{ARRAY} SLURM_ARRAY_TASK_MAX=4 SLURM_ARRAY_TASK_ID=4", "3/3"),
        (
            f"{ARRAY} SLURM_ARRAY_TASK_MAX=2 SLURM_ARRAY_TASK_ID=1 "
            "SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2",
            "4/6",
        ),
        ("CI_NODE_INDEX=2 CI_NODE_TOTAL=2 OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=3", "4/6"),
        (f"{ARRAY} SLURM_ARRAY_TASK_MAX=5 SLURM_ARRAY_TASK_ID=1", None),
    ],
)
def test_auto_counts_every_process_once(variables, shard):
    environment = {**os.environ, **dict(pair.split("=") for pair in variables.split())}
    listing = ("list", "cpu", *FEW[:1], "--cases", "--shard")
    done = normcheck(*listing, "auto", code=0 if shard else 2, env=environment)
    assert done.stdout == normcheck(*listing, shard).stdout if shard else "evenly" in done.stderr


@pytest.mark.parametrize("summary", ["no/such/folder.md", "full.md"])
def test_a_job_summary_that_cannot_be_written_is_a_warning(summary):
    Path("full.md").write_text("x" * 1_000_000)
    done = normcheck("run", "cpu", *FEW, env={**os.environ, "GITHUB_STEP_SUMMARY": summary})
    assert f"no job summary was written to {summary}" in done.stderr
    assert Path("full.md").stat().st_size == 1_000_000


def test_namesakes_from_two_files_are_two_junit_suites():
    for name in ("a.c", "b.c"):
        Path(name).write_text((ROOT / "examples/my_kernel.c").read_text())
    normcheck("run", "a.c", "b.c", *FEW, "--junit=out.xml")
    names = [suite.get("name") for suite in ElementTree.parse("out.xml").getroot()]
    assert names == ["my-layernorm", "my-layernorm (b.c)"]


def test_closed_streams_change_nothing():
    command = f"'{NORMCHECK}' run cpu {' '.join(FEW)} --json out.json <&- >&- 2>&-"
    assert subprocess.run(command, shell=True).returncode == 0
    assert json.loads(Path("out.json").read_text())["verdict"] == "pass"


def test_merge_short_of_memory_does_not_blame_the_file():
    normcheck("run", "cpu", "--shape=2,8", "--op=rms_norm", "--cases=12000", "--json=big.json")

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (24 << 20, 24 << 20))

    assert "out of memory" in normcheck("merge", "big.json", code=3, preexec_fn=limit).stderr


def test_a_shape_may_be_as_pytorch_prints_it():
    listed = [
        normcheck("list", "cpu", "--cases", f"--shape={shape}").stdout
        for shape in ("torch.Size([4, 768])", "4,768")
    ]
    assert listed[0] == listed[1]


def test_a_baseline_whose_numbers_became_reals_still_holds():
    run = ("run", "faulty/zero-dx", *FEW, "--no-shrink", "--edition=1", "--baseline=known.json")
    normcheck(*run, "--update-baseline")
    Path("known.json").write_text(
        json.dumps(json.loads(Path("known.json").read_text(), parse_int=float))
    )
    assert report(*run[1:-2], run[-1])["edition"] == 1
    Path("known.json").write_text(Path("known.json").read_text().replace('"dx"', '"DX"'))
    assert "has 'DX', which is no output" in normcheck(*run, code=2).stderr


def test_a_report_whose_numbers_became_reals_is_read_the_same():
    normcheck("run", "faulty/zero-dx", *FEW, "--no-shrink", "--json=plain.json", code=1)
    Path("real.json").write_text(
        json.dumps(json.loads(Path("plain.json").read_text(), parse_int=float))
    )
    plain, real = (
        normcheck("merge", name, "--tap=-", code=1) for name in ("plain.json", "real.json")
    )
    assert real.stdout == plain.stdout
