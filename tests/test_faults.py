"""Every planted fault is caught and named, and every correct style passes."""

import math
import subprocess

import pytest
from planted import NEED_SIZE, cause_of, kind_of
from support import builtins, checked


def on_their_devices(names):
    return [pytest.param(name, marks=[pytest.mark.gpu] * ("cuda" in name)) for name in names]


QUICK = [name for name in builtins("faulty/") if "int32" not in name]


@pytest.mark.parametrize("name", on_their_devices(QUICK))
def test_quick_names_the_fault(name):
    (group,) = checked(name, code=1)["groups"]
    assert group["cause"] == cause_of(name)
    if kind_of(name) not in NEED_SIZE:
        assert math.prod(map(int, group["smallest"].split("/")[2].split("x"))) <= 64
    replay = subprocess.run(["bash", "-c", group["replay"] + " --no-shrink"], capture_output=True)
    assert replay.returncode == 1


@pytest.mark.parametrize("name", on_their_devices(builtins("style/")))
def test_a_correct_style_passes(name):
    totals = checked(name)["totals"]
    assert totals["passed"] > 10 * totals["skipped"]
