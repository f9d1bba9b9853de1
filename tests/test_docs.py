"""The manual against the program."""

import re

import numpy as np
import pytest
from support import ROOT, checked

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def text_of(path):
    return (ROOT / path).read_text()


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_each_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), anchor
    assert page.name == "README.md" or str(page.relative_to(ROOT)) in text_of("README.md")


def test_each_cause_has_its_faulty_line():
    causes = re.findall(r'\[CAUSE_\w+\] =\s*\{"([\w-]+)"', text_of("harness/results/causes.c"))
    shown = re.findall(r"^\| `([\w-]+)` \| .*`", text_of("docs/reference/causes.md"), re.MULTILINE)
    assert sorted([*shown, "unknown"]) == sorted(causes)


def test_each_flag_and_tensor_of_the_header_is_in_the_reference():
    header = text_of("harness/include/normcheck.h")
    names = re.findall(r"(NC_\w+) NC_BIT|(NC_\w+_NORM) =", header)
    tensors = ", ".join(re.findall(r"^    nc_tensor ([^;]*);", header, re.MULTILINE)).split(", ")
    page = text_of("docs/reference/subjects.md") + text_of("docs/reference/fusions.md")
    assert [name for name in [*map("".join, names), *tensors] if f"`{name}`" not in page] == []


def test_the_worked_budget_is_the_programs():
    x = np.array([[1, 2, 3, 4]], np.float32)
    np.save("x.npy", x)
    np.save("y.npy", x / np.float32(np.sqrt(30 / 3 + 1e-5)))
    (case,) = checked(".", "--op", "rms_norm", command="compare", code=1)["cases"]
    failure, page = case["forward"]["failure"], text_of("docs/explanation/budget.md")
    last = failure["index"][1] + 1  # each of these is x times as large as the first element's
    for figure in (f"{failure[key] * 4 / last:.6f}" for key in ("got", "want")):
        assert figure in page
    assert f"**{failure['budget'] * 4 / last * 1e6:.2f}e-6**" in page
    assert f"{round(case['score'], -3):,.0f} budgets" in page
