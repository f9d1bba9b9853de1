"""A subject that is stopped while PyTorch builds its extension."""

import signal
import subprocess
from pathlib import Path

import pytest
from outside import ON_CPU, PYTHON
from support import NORMCHECK, script, wait_until

pytestmark = pytest.mark.outside

SUBJECT = """
from torch.utils.cpp_extension import load_inline

own_lock = open("lock", "w")
load_inline("mine", "", build_directory="extension")
"""
SLOW_COMPILER = """
case " $* " in *" -c "*) ;; *) exec c++ "$@" ;; esac
touch compiling
while [ -e compiling ]; do sleep 0.1; done
"""


def test_ctrl_c_leaves_no_lock_for_later_builds_to_wait_on():
    Path("mine.py").write_text(SUBJECT)
    Path("extension").mkdir()
    compiler = script("slow-c++", SLOW_COMPILER)
    words = [NORMCHECK, "run", "mine.py", "--python", PYTHON]
    with subprocess.Popen(words, env={**ON_CPU, "CXX": str(compiler)}) as process:
        wait_until(Path("extension/compiling").exists)
        was_locked = Path("extension/lock").exists()
        process.send_signal(signal.SIGINT)
        process.wait(60)
    Path("extension/compiling").unlink()
    assert was_locked and not Path("extension/lock").exists()
    assert Path("lock").exists()
