"""The C reference and budget against the same model in NumPy, on dumped tensors."""

from pathlib import Path

import numpy as np
import pytest
from model import budget
from support import normcheck

FILLS = "normal varied offset plateau tiny large constant tail impulse vast seesaw"

# A subject for its conventions, a case, how x splits into (N, G, D, S), and the model's options.
CALLS = [
    ("cpu", "layer_norm/f64/2x3x37", (6, 1, 37, 1), {}),
    ("cpu", "layer_norm/f32/2x20000/eps=1e-12", (2, 1, 20000, 1), {"eps": 1e-12}),
    ("cpu", "layer_norm/bf16/4x2x2x4/axis=1/residual/dsum", (4, 1, 16, 1), {}),
    ("cpu", "rms_norm/f16/5x70/beta", (5, 1, 70, 1), {}),
    ("cpu", "group_norm/f32/3x6x5/groups=2/no-gamma", (3, 2, 3, 5), {}),
    ("cpu", "instance_norm/f32/3x4x9/momentum=0.75/running", (3, 4, 1, 9), {"momentum": 0.75}),
    ("cpu", "batch_norm/bf16/5x3x7/running", (5, 3, 1, 7), {}),
    ("cpu", "batch_norm/f32/5x3x7/inference/running", (5, 3, 1, 7), {"training": False}),
    ("cpu", "l2_norm/f32/4x300", (4, 1, 300, 1), {}),
    ("cpu", "rms_norm/bf16/4x30/residual/dsum/f32-residual", (4, 1, 30, 1), {"sum_dtype": "f32"}),
    ("style/floor", "l2_norm/f32/9x50", (9, 1, 50, 1), {"eps_as_floor": True}),
    ("style/narrow", "layer_norm/f16/3x50", (3, 1, 50, 1), {"narrow": True}),
    ("style/one-pass", "layer_norm/f32/3x50", (3, 1, 50, 1), {"one_pass": True}),
    ("style/tree", "rms_norm/f32/3x50", (3, 1, 50, 1), {"zero_centered_gamma": True}),
    ("style/atomics", "layer_norm/bf16/9x50", (9, 1, 50, 1), {}),
]


def modelled(name, view, options):
    def load(tensor, shape=view, absent=None):
        path = Path(f"dump/{tensor}.npy")
        return np.load(path).astype(float).reshape(shape) if path.exists() else absent

    per_channel = (1, view[1], view[2], 1)
    running = [
        load(f"{tensor}.before", per_channel, load(tensor, per_channel))
        for tensor in ("running_mean", "running_var")
    ]
    held = {"dx": view, "dgamma": per_channel, "dbeta": per_channel}
    held = {tensor: load(f"{tensor}.before", shape) for tensor, shape in held.items()}
    case = budget.Case(
        *name.split("/")[:2],
        x=load("x"),
        gamma=load("gamma", per_channel, np.ones(per_channel)),
        beta=load("beta", per_channel, np.zeros(per_channel)),
        dy=load("dy"),
        residual=load("residual"),
        dsum=load("dsum"),
        running=None if running[0] is None else tuple(running),
        preloaded={tensor: value for tensor, value in held.items() if value is not None},
        **options,
    )
    return budget.expect(case)


@pytest.mark.parametrize("fill", FILLS.split())
@pytest.mark.parametrize(("subject", "name", "view", "options"), CALLS)
def test_the_budget_is_the_models(subject, name, view, options, fill):
    normcheck("explain", subject, f"{name}/fill={fill}", "--dump", "dump", code=None)
    expected = modelled(name, view, options)
    dumped = [path.name.split(".")[0] for path in Path("dump").glob("*.budget.npy")]
    assert {"y", "dx"} <= set(dumped)
    for tensor in dumped:
        value, error = (part.ravel() for part in np.broadcast_arrays(*expected[tensor]))
        bounded = np.isfinite(error)
        ours = np.load(f"dump/{tensor}.budget.npy").ravel()
        assert np.array_equal(np.isfinite(ours), bounded), tensor
        # In f64 the budget is a few roundings, so the model's own arithmetic shows in it.
        rtol = 0.05 if "f64" in name else 1e-6
        np.testing.assert_allclose(ours[bounded], error[bounded], rtol=rtol, err_msg=tensor)
        apart = abs(np.load(f"dump/{tensor}.want.npy").ravel() - value)
        assert (apart <= error * (0.5 if "f64" in name else 1e-6))[bounded].all(), tensor
