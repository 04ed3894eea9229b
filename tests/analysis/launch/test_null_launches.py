"""Launches that compile but reach no kernel, and launches of which no code is made."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace
from support import tool, view

import inspector
from inspector.analysis.assemble import analyse
from inspector.model.capture import Request
from inspector.render.findings import describe
from inspector.render.views.launch.geometry import launch_reason
from inspector.toolchain.capture import capture

HERE = Path(__file__).parent
SOURCE = HERE / "null_launches.cu"
LINES = SOURCE.read_text().split("\n")
LABELS = [
    (number, word)
    for number, line in enumerate(LINES, start=1)
    if (comment := re.search(r"  // ([a-z ]+)$", line))
    for word in comment[1].split()
]


def line_of(text):
    (number,) = (number for number, line in enumerate(LINES, start=1) if text in line)
    return number


def launch_at(result, text):
    return next(launch for launch in result.launches if launch.at.line == line_of(text))


def verdicts(result):
    return [(launch.at.line, launch.verdict if launch.has_code else "dead") for launch in result.launches]


@pytest.fixture(scope="module")
def result():
    return inspector.inspect(SOURCE, flags=["--extended-lambda"])


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept")
    for name in (SOURCE.name, "null_launches.cuh"):
        shutil.copy(HERE / name, folder)
    tool("nvcc", "--keep", "--extended-lambda", "-c", SOURCE.name, cwd=folder)
    return folder


def test_the_labels_are_what_the_host_code_does_when_it_runs(kept):
    subprocess.run(["g++", "null_launches.o", HERE / "recording_runtime.cpp", "-o", "program"], cwd=kept, check=True)
    printed = subprocess.run([kept / "program"], capture_output=True, text=True, check=True).stdout
    steps = [(int(number), word) for number, word in map(str.split, printed.splitlines())]
    direct = [label for label in LABELS if "SAY" in LINES[label[0] - 1]]
    assert steps[: len(direct)] == direct
    assert [word for _, word in steps[len(direct) :]] == ["fails", "ok", "ok", "fails", "ok", "ok"]


def test_every_launch_gets_its_verdict(result):
    assert verdicts(result) == LABELS


def test_an_optimised_host_compile_gets_the_same_verdicts():
    assert verdicts(inspector.inspect(SOURCE, flags=["--extended-lambda", "-O3"])) == LABELS


def test_kept_files_get_the_same_verdicts(kept):
    assert verdicts(inspector.inspect(kept / "null_launches.cpp4.ii")) == LABELS


def test_without_a_call_graph_no_null_launch_is_called_ok():
    captured = capture(Request(SOURCE, flags=("--extended-lambda",)))
    result = analyse(replace(captured, host_gimple=None, host_gimple_symbols=None))
    for text in ("gains_const<<<", "in_header<<<", "by_api<WIDTH>"):
        assert launch_at(result, text).verdict == "fails"
    assert launch_at(result, "agrees<<<").verdict == "ok"
    assert launch_at(result, "fill<WIDTH><<<").verdict == "unknown"
    assert "`fill<8>`" in launch_reason(launch_at(result, "fill<WIDTH><<<"))


def test_the_cause_and_the_fix_are_given(result):
    findings = {finding.at.line: finding for finding in result.findings}
    mismatch, unbuilt = findings[line_of("in_header<<<")], findings[line_of("fill<WIDTH><<<")]
    assert (
        "`T *p` (null_launches.cuh:2) but defined with `T *__restrict__ p` (null_launches.cuh:3)"
        in describe(mismatch).evidence
    )
    assert (unbuilt.error.title, unbuilt.error.is_built) == ("fill<8>", False)
    assert findings[line_of("void good_and_bad")].kernel == "set<double>"


def test_a_launch_without_code_has_no_finding(result):
    expected = {number for number, word in LABELS if word in ("fails", "unknown")}
    assert {finding.at.line for finding in result.findings} == expected


def test_a_null_launch_names_no_entry_and_shows_the_wrapper_that_runs(result):
    assert launch_at(result, "gains_const<<<").symbols == ()
    for name in ("launch", "stub"):
        assert "__wrapper__device_stub_gains_const(T *&p, const int &n)" in view(result, name)
        assert "::cudaLaunchKernel(0, 0, 0, 0, 0, 0);" in view(result, name)
    assert "A launch of fill<8> fails" in view(result, "stub")
    assert "never calls it" in view(result, "stub")


def test_the_page_follows_a_null_launch_to_its_wrapper_and_no_further(result, open_page):
    page = open_page(inspector.to_html(result))
    page.select_option("#choice", label=f"gains_const, line {line_of('gains_const<<<')}")
    assert page.locator(".verdict:visible b").inner_text() == "fails"
    assert page.locator(".card:visible h3").all_inner_texts() == [
        "Host · the call is rewritten",
        "Host · a null function is launched",
    ]


def test_a_launch_fails_on_the_architecture_whose_pass_lacks_its_instantiation():
    source = """template <int N> __global__ void k(int *p) { *p = N; }
#if __CUDA_ARCH__ == 800
const int N = 1;
#else
const int N = 2;
#endif
void go(int *p) { k<N><<<1, 32>>>(p); }
"""
    result = inspector.inspect_source(source, archs=["sm_80", "sm_90"])
    assert [(finding.kernel, *map(str, finding.archs)) for finding in result.findings] == [("k<2>", "sm_80")]
