"""Shortcuts and caches that are right on random data, and wrong in a real job."""

import pytest
from support import checked, with_typos

ROW_LOOP = "    for (int64_t r = 0; r < rows; r++, x"
SCALING = "* gamma[c] + beta[c]"

SKIPS_GAMMA_NEAR_ONE = """int is_one = cols >= 32;
for (int64_t c = 0; c < cols; c++) is_one &= fabsf(gamma[c] - 1) < 1e-4F;
"""
APPLIES_UNIFORM_GAMMA_TWICE = """int is_uniform = cols >= 32;
for (int64_t c = 0; c < cols; c++) is_uniform &= gamma[c] == gamma[0];
"""
CACHES_GAMMA_BY_ITS_ENDS = """static float kept[768];
if (cols == 768 && (kept[0] != gamma[0] || kept[767] != gamma[767]))
    for (int c = 0; c < 768; c++) kept[c] = gamma[c];
gamma = cols == 768 ? kept : gamma;
"""
LEAKS_WHEN_EMPTY = """static int free_handles = 256;
free_handles -= c->rows == 0;
if (free_handles <= 0) return NC_FAILED;
"""

SHORTCUTS = {
    "values=gamma:near-one": [
        (ROW_LOOP, SKIPS_GAMMA_NEAR_ONE + ROW_LOOP),
        (SCALING, "* (is_one ? 1 : gamma[c]) + beta[c]"),
    ],
    "values=gamma:uniform": [
        (ROW_LOOP, APPLIES_UNIFORM_GAMMA_TWICE + ROW_LOOP),
        (SCALING, "* (is_uniform ? gamma[0] : 1)" + SCALING),
    ],
    "history=other-gamma": [(ROW_LOOP, CACHES_GAMMA_BY_ITS_ENDS + ROW_LOOP)],
    "history=empty": [("    layernorm(F32(x)", LEAKS_WHEN_EMPTY + "layernorm(F32(x)")],
}


@pytest.mark.parametrize("part", SHORTCUTS)
def test_quick_has_a_case_that_shows_it(part):
    subject = checked(with_typos(*SHORTCUTS[part]), "--no-shrink", code=1)
    assert any(part in case["id"] and case["forward"].get("failure") for case in subject["cases"])


def test_a_pool_that_empty_calls_drain_is_stale_state():
    path = with_typos(*SHORTCUTS["history=empty"])
    (group,) = checked(path, "--case=layer_norm/f32/2x8/history=empty", code=1)["groups"]
    assert (group["cause"], group["replay_repeats"]) == ("stale-state", True)
