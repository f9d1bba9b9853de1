"""The Python that has PyTorch, timm and transformers, for tests that run code in it."""

import os
import subprocess
import textwrap

from support import NORMCHECK, ROOT, SUBJECTS

PYTHON = ROOT / ".outside/python/bin/python"
ON_CPU = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}


def run_python(code, on_gpu=False):
    """It can import normcheck, and the files of tests/subjects."""
    path = os.pathsep.join(map(str, (NORMCHECK.parent / "python", SUBJECTS)))
    python, environment = ("python3", os.environ) if on_gpu else (PYTHON, ON_CPU)
    words = [python, "-c", textwrap.dedent(code)]
    environment = {**environment, "PYTHONPATH": path}
    done = subprocess.run(words, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
