"""Whole programs on the stand-in runtime. Expected values are arithmetic, or a GPU's recorded output."""

import json
import re
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import CASES, SAMPLES

from inspector.api.running import run_sources
from inspector.errors import InputError
from inspector.model.architecture import Arch
from inspector.model.capture import Request
from inspector.render.views.findings import show_findings
from inspector.runtime import kernels, monitor
from inspector.sim.simulator import simulate
from inspector.toolchain.run.child import RunOptions

HERE = Path(__file__).parent
MISTAKES = {
    match[1]: (match[2], number)
    for number, line in enumerate((HERE / "mistakes.cu").read_text().splitlines(), start=1)
    if (match := re.search(r'name == "(\w+)".*// (\w+)$', line))
}
CLASSIC_BUGS = dict(re.findall(r"(?<!define )CASE\((\w+), (\w+)\)", (HERE / "classic_bugs.cu").read_text()))


def run(*paths, flags=(), **options):
    return run_sources(paths, Request(Path(), (Arch(90),), flags), RunOptions(**options))


def line_with(text):
    lines = (HERE / "mistakes.cu").read_text().splitlines()
    return next(number for number, line in enumerate(lines, start=1) if text in line)


def test_correct_uses_of_the_runtime_give_their_results_and_no_finding():
    result = run(HERE / "features.cu")
    assert result.stdout.splitlines() == [
        f"device {8 - 2040}",
        "callback 3",
        f"streams {3 * 2048} 1",
        f"managed {32 * 1 + 32 * 2 + 4}",
        f"registered {2 + 3 + 4 + 5}",
        f"symbols {40 + 14} {5 + 4}",
        f"pitched {3 + 4 + 2 * (5 + 6)}",
        "padding 2",
        "virtual 3",
        f"tiles {sum(range(64))} {sum(range(64, 128))}",
        "cooperative 32 31",
        "thread 42",
        f"properties 9.0 {227 * 1024} {2048 // 256}",
        f"available {228 * 1024 // 8 - 1024}",
        "host first",
        "printf 25.0",
        "no error",
    ]
    assert (result.status, result.findings) == (0, ())
    assert any("not GPU times" in str(note) for note in result.notes)
    pointer, count, amount = result.launches[0].arguments
    assert (pointer.name, pointer.buffer.size, pointer.buffer_offset) == ("p", 8192, 32)
    assert (count.value, amount.value, result.launches[0].grid) == (2040, -2, (8, 1, 1))


def test_the_correct_twins_of_classic_bugs_print_what_a_gpu_printed():
    result = run(HERE / "classic_bugs.cu")
    assert (result.stdout, result.findings) == ((HERE / "classic_bugs.txt").read_text(), ())


@pytest.mark.parametrize("name", CLASSIC_BUGS)
def test_a_classic_bug_is_named(name):
    findings = show_findings(run(HERE / "classic_bugs.cu", arguments=(name,)).findings)
    assert {shown.kind for shown in findings} == {CLASSIC_BUGS[name]} - {"missed"}


def test_a_grid_that_is_too_small_gets_a_note_unless_another_launch_does_the_rest():
    (note,) = run(HERE / "mistakes.cu", arguments=("small_grid",)).notes
    assert "`scale` touches `p` from index 24 on, though it has 32 elements" in str(note)
    assert not run(HERE / "mistakes.cu", arguments=("two_halves",)).notes


@pytest.mark.parametrize(
    ("name", "kinds"),
    [("03_vector_add.cu", []), ("19_two_layouts.cu", ["layout_differs"]), ("22_overrun.cu", ["out_of_bounds"])],
)
def test_a_sample_runs_and_shows_its_mistake(name, kinds):
    result = run(SAMPLES / name)
    assert (result.status, [finding.kind for finding in result.findings]) == (0, kinds)


def test_a_repeated_launch_is_simulated_again_only_if_its_data_has_changed(monkeypatch):
    simulated = []
    monkeypatch.setattr(kernels, "simulate", lambda *a, **k: simulated.append(a[1]) or simulate(*a, **k))
    result = run(HERE / "mistakes.cu", arguments=("timing_loop",))
    assert result.stdout.split()[:2] == ["7", "8"]
    assert (len(result.launches), result.findings) == (80, ())
    assert len(simulated) <= 12


@pytest.mark.parametrize("name", MISTAKES)
def test_each_mistake_gets_one_finding_on_its_line(name):
    result = run(HERE / "mistakes.cu", arguments=(name,))
    assert [(shown.kind, shown.at.line) for shown in show_findings(result.findings)] == [MISTAKES[name]]
    assert result.status == (-11 if name in ("dereference", "freed_host") else 0)
    if name == "assertion":
        assert "block: [0,0,0], thread: [0,0,0] Assertion `value > 0` failed." in result.output
        assert result.output.endswith("cudaErrorAssert\n")
    if name == "lost_output":
        assert result.output == ""


@pytest.mark.parametrize(
    ("name", "unsupported", "words"),
    [
        ("endless_kernel", None, f"time limit of 2 s, in `count` at mistakes.cu:{line_with('void count')}"),
        ("deadlock", None, f"deadlock in `spin` at mistakes.cu:{line_with('void spin')}"),
        ("wait_for_host", None, "it is the simulator that cannot run this"),
        ("endless_host", None, "time limit of 2 s, in the host code"),
        ("endless_output", None, "limit of 4 KB"),
        ("library", "cublasCreate", f"mistakes.cu:{line_with('(nullptr)')}"),
        ("graph", "cudaGraphCreate", "does not support"),
    ],
)
def test_a_run_that_cannot_finish_says_why_and_has_no_status(name, unsupported, words):
    result = run(HERE / "mistakes.cu", arguments=(name,), seconds=2 if "time" in words else 60, output_bytes=4096)
    assert (result.status, result.unsupported) == (None, unsupported)
    assert words in str(result.stopped)


def test_an_index_that_overflows_in_a_huge_grid_is_found_without_simulating_all_of_it():
    assert [each.kind for each in run(HERE / "mistakes.cu", arguments=("huge_grid",)).findings] == ["index_overflow"]


def test_a_run_stops_before_it_exhausts_the_machines_memory(monkeypatch):
    monkeypatch.setattr(monitor, "_MOST_MEMORY", 1 << 20)
    assert "memory limit" in str(run(HERE / "mistakes.cu", arguments=("timing_loop",)).stopped)


def test_an_overflow_of_the_host_stack_is_explained():
    result = run(HERE / "mistakes.cu", arguments=("large_array",))
    assert result.status == -11
    assert f"mistakes.cu:{line_with('void large')}, because its stack overflowed" in str(result.notes[0])


def test_a_watcher_sees_each_launch_with_its_data_before_and_after():
    seen = []

    @contextmanager
    def watch(live):
        data = live.memory.find(live.record.arguments[0].value).storage.data
        seen.append(data[0])
        yield []
        seen.extend([data[0], live.outcome.blocks])

    options = RunOptions(("managed_read",))
    run_sources([HERE / "mistakes.cu"], Request(Path(), (Arch(90),)), options, watch=watch)
    assert seen == [0, 1, 1]


def test_a_debug_build_whose_loop_counts_in_local_memory_is_no_deadlock(tmp_path):
    (tmp_path / "k.cu").write_text("""#include <cstdio>
        struct Counter { int n = 0; __device__ bool next() { return ++n < 9; } };
        __global__ void k() { Counter c; while (c.next()) {} printf("%d", c.n); }
        int main() { k<<<1, 1>>>(); cudaDeviceSynchronize(); }""")
    assert run(tmp_path / "k.cu", flags=("-G",)).stdout == "9"


def test_several_sources_are_linked_on_both_sides_and_a_kernel_can_launch_another(tmp_path):
    sources = {
        "main.cu": """#include <cstdio>
            extern __device__ int base; __device__ int twice(int); extern "C" int three(void);
            __global__ void child(int x) { printf("child %d\\n", twice(x) + base); }
            __global__ void last() { printf("tail\\n"); }
            __global__ void parent(int x) { last<<<1, 1, 0, cudaStreamTailLaunch>>>(); child<<<1, 2>>>(x); }
            int main() { parent<<<1, 1>>>(three()); return cudaDeviceSynchronize(); }""",
        "other.cu": "__device__ int base = 100; __device__ int twice(int x) { return 2 * x; }",
        "plain.c": "int three(void) { int class = 3; return class; }",
    }
    for name, text in sources.items():
        (tmp_path / name).write_text(text)
    paths = [tmp_path / name for name in sources]
    result = run(*paths, flags=("-rdc=true",))
    assert (result.status, result.stdout) == (0, "child 106\nchild 106\ntail\n")
    assert [launch.kernel for launch in result.launches] == ["parent", "child", "last"]
    with pytest.raises(InputError, match="nothing defines `three`"):
        run(*paths[:2], flags=("-rdc=true",))


def test_each_misuse_of_the_runtime_returns_the_error_that_a_gpu_returned():
    assert run(CASES / "gpu" / "errors.cu").stdout == (CASES / "gpu" / "errors.txt").read_text()


def test_launches_fail_with_the_errors_that_a_gpu_gave():
    recorded = json.loads((CASES / "gpu" / "launches.json").read_text())["results"]
    errors = {
        str(launch.at.line): launch.error or "cudaSuccess" for launch in run(CASES / "gpu" / "launches.cu").launches
    }
    assert errors == recorded
