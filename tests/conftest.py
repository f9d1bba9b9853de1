from pathlib import Path

import pytest
from support import NORMCHECK, compile_library, has_gpu


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_gpu():
        pytest.skip("no GPU")
    if (
        item.get_closest_marker("emulated")
        and not (NORMCHECK.parent / "subjects/emulated").exists()
    ):
        pytest.skip("no nvcc")


def pytest_configure(config):
    if not NORMCHECK.exists():
        raise pytest.UsageError(f"{NORMCHECK} is missing; run make first")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NORMCHECK_CUDNN_PLANS", "")
    for name in ("GITHUB_STEP_SUMMARY", "GITHUB_ACTIONS", "CI_NODE_INDEX", "CI_NODE_TOTAL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def hostile(tmp_path_factory) -> Path:
    """The subjects of subjects/hostile.c, as a library."""
    return compile_library("hostile.c", tmp_path_factory.mktemp("hostile") / "hostile.so")
