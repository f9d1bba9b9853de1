"""An upgrade keeps a gate green, and says how to get what is new."""

import json
import shutil
from pathlib import Path

import pytest
from support import ROOT, checked, normcheck, report

# Both were written by the first release, with these flags.
FIRST_BASELINE = ROOT / "tests/samples/baseline/quick-1.json"
FIRST_SHARD = ROOT / "tests/samples/report/shard-1-of-2.json"
FAULTY = ["faulty/dbeta-not-summed", "--cases", 60]
SHARDED = ["cpu", "--cases", 16]


def cases(*arguments):
    return normcheck("list", *arguments, "--cases").stdout.splitlines()[1:]


def test_the_newest_edition_is_the_default():
    assert cases("cpu") == cases("cpu", "--edition", 2) != cases("cpu", "--edition", 1)
    assert report("cpu", "--cases", 5)["edition"] == 2


def test_the_first_edition_leaves_out_later_features_and_says_so():
    assert not any("l2_norm" in name or "f32-res" in name for name in cases("cpu", "--edition", 1))
    shown = normcheck("run", "cpu", "--edition", 1, "--cases", 20).stdout
    assert "not in edition 1: l2_norm, NC_F32_RESIDUAL, NC_DRESIDUAL" in shown
    assert "edition 2 checks more, and --edition 2 moves to it" in shown


@pytest.mark.parametrize("arguments", [["cpu", "--op", "l2_norm"], ["faulty/l2-divided"]])
def test_a_later_op_is_drawn_if_it_is_named_or_the_only_one(arguments):
    drawn = cases(*arguments, "--edition", 1)
    assert drawn and all(name.startswith("l2_norm/") for name in drawn)


def test_a_baseline_of_the_first_release_keeps_its_gate_green_until_it_is_moved():
    shutil.copy(FIRST_BASELINE, "known.json")
    gate = [*FAULTY, "--baseline", "known.json"]
    (known,) = json.loads(FIRST_BASELINE.read_text())["subjects"].values()
    assert checked(*gate)["totals"]["known"] == len(known)
    assert "--edition 2 --update-baseline moves to it" in normcheck("run", *gate).stdout

    normcheck("run", *gate, "--update-baseline")
    assert json.loads(Path("known.json").read_text())["edition"] == 1
    shown = normcheck("run", *gate, "--edition", 2, code=None).stdout
    assert "the baseline is of edition 1, and --update-baseline moves it to edition 2" in shown

    assert "baseline" not in normcheck("run", *gate, "--edition", 2, "--update-baseline").stdout
    assert report(*gate)["edition"] == 2


def test_a_new_baseline_is_of_the_newest_edition():
    normcheck("run", *FAULTY, "--baseline", "new.json", "--update-baseline")
    assert json.loads(Path("new.json").read_text())["edition"] == 2


def test_a_shard_of_the_first_release_merges_with_one_of_its_edition_alone():
    for edition in (1, 2):
        normcheck("run", *SHARDED, "--shard=2/2", "--edition", edition, "--json", f"{edition}.json")
    merged = report(FIRST_SHARD, "1.json", command="merge")
    assert (merged["edition"], merged["totals"]["passed"]) == (1, 16)
    assert "differ in the edition" in normcheck("merge", FIRST_SHARD, "2.json", code=2).stderr


@pytest.mark.parametrize(
    ("edition", "message"),
    [(3, "use a newer one"), (0, "not a whole number from 1"), ("1", "not a whole number from 1")],
)
def test_an_edition_that_is_not_ours_is_refused(edition, message):
    for source, command in (
        (FIRST_BASELINE, ["run", "cpu", "--baseline"]),
        (FIRST_SHARD, ["merge"]),
    ):
        Path("f.json").write_text(
            json.dumps({**json.loads(source.read_text()), "edition": edition})
        )
        assert message in normcheck(*command, "f.json", code=2).stderr
    assert "from 1 to 2" in normcheck("run", "--edition", 3, code=2).stderr
