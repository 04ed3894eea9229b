import json
import re
from pathlib import Path

import pytest
from support import CASES, SAMPLES, cuinspect, view

import inspector
from inspector.analysis.checks import budget
from inspector.analysis.selection import select_kernels
from inspector.model.device_findings import DeviceFinding
from inspector.render.findings import describe

BUGS, CORRECT = (Path(__file__).with_name(name) for name in ("bugs.cu", "correct.cu"))
MARKED = {
    number: mark.groups()
    for number, line in enumerate(BUGS.read_text().splitlines(), start=1)
    if (mark := re.search(r";  // (\w+): (.*)", line))
}


def device_findings(inspection):
    return [finding for finding in inspection.findings if isinstance(finding, DeviceFinding)]


def line_of(finding):
    return (finding.actor.at if finding.kind == "out_of_bounds" else finding.at).line


@pytest.fixture(scope="module")
def bugs():
    return inspector.inspect(BUGS, archs=["90"])


@pytest.fixture(scope="module")
def correct():
    return inspector.inspect(CORRECT, archs=["90"])


def test_each_bug_is_reported_once_on_its_line(bugs):
    found = sorted((line_of(finding), finding.kind) for finding in device_findings(bugs))
    assert found == [(line, kind) for line, (kind, _) in MARKED.items()]


def test_a_finding_gives_the_threads_the_address_and_the_fix(bugs):
    texts = {line_of(finding): " ".join(describe(finding)) for finding in device_findings(bugs)}
    assert {line: texts.get(line) for line, (_, part) in MARKED.items() if part not in texts.get(line, "")} == {}


def test_the_fixed_kernels_have_no_finding():
    assert device_findings(inspector.inspect(BUGS, archs=["90"], flags=["-DFIXED"])) == []


def test_a_barrier_that_is_added_where_advised_removes_the_race(bugs, tmp_path):
    lines, advised = BUGS.read_text().splitlines(), set()
    for race in (finding for finding in bugs.findings if finding.kind == "race"):
        if race.fixes and all(fix.kind in ("after", "loop_end") for fix in race.fixes):
            advised.add(race.kernel)
            for fix in race.fixes:
                line = fix.at.line - 1 if fix.kind == "after" else lines.index("    }", fix.at.line) - 1
                lines[line] = lines[line].partition("//")[0] + " __syncthreads();"
    edited = tmp_path / "edited.cu"
    edited.write_text("\n".join(lines))
    assert advised >= {"reverse", "transpose", "tree_sum", "no_barriers", "broadcast", "variance"}
    assert advised.isdisjoint(finding.kernel for finding in device_findings(inspector.inspect(edited, archs=["90"])))


def test_correct_code_and_picked_sizes_give_no_finding(correct):
    assert [describe(finding) for finding in device_findings(correct)] == []


def test_the_summary_says_what_was_not_checked_and_strict_passes(correct):
    text = " ".join(view(correct, "summary").replace("`", "").split())
    assert "never_launched: no launch to simulate; give --block." in text
    assert "one_warp and flat_group: the block size is unknown" in text
    assert re.search(r"aliased: an address on line \d+ depends on unknown values", text)
    assert "No thread of too_few_blocks touches p[768] to p[999]." in text
    assert cuinspect("show", CORRECT, "-a", "90", "--strict").returncode == 0


def test_a_kernel_without_a_launch_is_checked_once_its_block_is_given():
    shown = json.loads(cuinspect("show", CORRECT, "-a", "90", "-k", "never_launched", "--block", "64", "--json").stdout)
    assert [finding["kind"] for finding in shown["findings"]] == ["race"]
    assert [check["not_checked"] for check in shown["checks"]] == [None]


def test_a_kernel_that_the_budget_left_out_is_checked_when_it_is_chosen(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(budget, "WORK_PER_FILE", 0)
        inspection = inspector.inspect(BUGS, archs=["90"])
    assert "budget ran out" in view(inspection, "summary")
    assert "scan" not in [finding.kernel for finding in device_findings(inspection)]
    assert [finding.kind for finding in device_findings(select_kernels(inspection, ["scan"]))] == ["race"]


def test_the_overruns_are_those_that_a_gpu_reported():
    source = CASES / "warp" / "bounds.cu"
    lines = source.read_text().splitlines()
    findings = device_findings(inspector.inspect(source, archs=["90"]))
    found = {lines[each.at.line - 1].split()[1]: (line_of(each), each.cause.kind) for each in findings}
    cases = json.loads(source.with_suffix(".json").read_text())["cases"]
    causes = ["no_check", "comparison", "element_count", "first_threads", "small_shared"]
    faults = [case for case in cases if case["line"]]
    assert found == {f"{case['function']}()": (case["line"], cause) for case, cause in zip(faults, causes, strict=True)}


def test_a_report_draws_a_race_and_links_its_lines(open_page):
    page = open_page(inspector.to_html(inspector.inspect(SAMPLES / "23_race.cu")))
    page.click("#findings a.place")
    assert page.locator("#workspace svg:visible", has_text="line 6: writes tile[63]").count() == 1
    page.locator("#workspace p:visible", has_text="= values[threadIdx.x]").locator("a.place").click()
    assert "line=6" in page.url
