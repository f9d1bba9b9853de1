"""A subject that fails for want of a convention is told the flags that make it pass."""

import functools

import pytest
from support import checked, normcheck, with_typos

slow = functools.partial(pytest.param, marks=pytest.mark.slow)
gpu = functools.partial(pytest.param, marks=pytest.mark.gpu)
FUSED = "narrow_intermediates,gelu_tanh,sigmoid_gate,plain_mod_scale,inverse_scale"


@pytest.mark.parametrize(
    ("style", "conventions"),
    [
        ("tree", "zero_centered_gamma"),
        slow("narrow", "narrow_intermediates"),
        slow("atomics", "adds_to_dx,adds_to_dparams"),
        slow("one-pass", "one_pass_variance"),
        slow("floor", "eps_as_floor"),
        slow("shifted", "shifted_variance"),
        slow("stochastic", "stochastic_rounding"),
        slow("fused-chained", FUSED),
        slow("rough-tanh", "approximate_tanh"),
        slow("from-y", "backward_from_y"),
        gpu("cuda-narrow", "narrow_intermediates"),
        gpu("cuda-floor", "eps_as_floor"),
        gpu("cuda-fused-chained", FUSED),
        gpu("cuda-rough-tanh", "approximate_tanh"),
        gpu("cuda-from-y", "backward_from_y"),
    ],
)
def test_a_style_gets_its_conventions_back(style, conventions):
    cases = 60 if style == "tree" else 500
    flags = [f"style/{style}", "--without", conventions, "--cases", cases]
    assert checked(*flags, code=1)["passes_with"]["flags"] == f"--conventions {conventions}"


def test_the_flags_can_be_pasted_and_outlast_a_merge():
    path = with_typos(("c->eps", "1e-6"))
    flags = [path, "--cases", 60]
    shown = normcheck("run", *flags, "--json", "report.json", code=1).stdout
    assert "passes    with --eps 1e-6" in shown
    assert "passes    with --eps 1e-6" in normcheck("merge", "report.json", code=1).stdout
    normcheck("run", *flags, "--eps", "1e-6")


def test_a_wider_budget_comes_with_its_cost():
    flags = ["style/narrow", "--without", "narrow_intermediates", "--cases", 30, "--dtype", "bf16"]
    assert "this widens the budget" in normcheck("run", *flags, code=1).stdout
