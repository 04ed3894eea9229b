from pathlib import Path

import pytest
from msgspec.structs import replace
from support import tool, view

import inspector
from inspector.analysis.assemble import analyse
from inspector.analysis.launch.concrete import concrete_launches
from inspector.errors import TimeLimitError
from inspector.model.capture import Request
from inspector.toolchain.capture import capture

MISTAKES, WAITS = (Path(__file__).with_name(name) for name in ("mistakes.cu", "waits.cu"))
BUFFERS = """#include <thrust/device_vector.h>
__global__ void k(const int *in, int *out, int n) {}
void run(int n) {
    std::vector<int> host(500);
    thrust::device_vector<int> in(host.begin(), host.end()), out(n);
    in.data()[0] = 1;
    k<<<1, 32>>>(thrust::raw_pointer_cast(in.data()), thrust::raw_pointer_cast(out.data()), n);
    int *pitched, *fresh; size_t pitch;
    cudaMallocPitch(&pitched, &pitch, 100, 3), cudaMalloc(&fresh, 8), cudaMemset(pitched, 0, 4);
    k<<<1, 32>>>(pitched, fresh + 1, pitch);
}"""


def marks(source):
    lines = enumerate(source.read_text().splitlines()[1:], start=2)
    return {number: line.partition("// ")[2] for number, line in lines if "// " in line}


def test_the_marked_mistakes_and_no_others_are_found():
    inspection = inspector.inspect(MISTAKES)
    assert {finding.at.line: finding.kind for finding in inspection.findings} == marks(MISTAKES)
    assert "lost is a null pointer" in view(inspection, "summary")


def test_a_wait_covers_only_its_own_stream_or_event():
    timelines = {timeline.at.line: timeline for timeline in inspector.inspect(WAITS).timelines}
    states = {line: ("finished", "running", "perhaps")[len(timelines[line].unwaited)] for line in marks(WAITS)}
    assert states == marks(WAITS)


def test_the_default_stream_follows_the_flag():
    timeline = inspector.inspect(WAITS, flags=["--default-stream", "per-thread"]).timelines[-1]
    assert [event.stream for event in timeline.events] == ["per-thread stream", "legacy stream"]
    assert [event.call for event in timeline.events] == ["k<<<1, 1, 8, 0>>>", "k<<<1, 1, 0, cudaStreamLegacy>>>"]


def test_allocations_have_their_sizes_through_thrust_and_follow_the_picked_values():
    inspection = inspector.inspect_source(BUFFERS)
    kernel = next(kernel for kernel in inspection.kernels if kernel.name == "k")
    vectors, plain = (launch.arguments for launch in concrete_launches(inspection, kernel, None, size=100))
    assert [(each.allocation.bytes, each.origin) for each in vectors[:2]] == [(2000, "source"), (400, "picked")]
    assert [(each.allocation.bytes, each.offset, each.is_unwritten) for each in plain[:2]] == [
        (1536, 0, False),
        (8, 4, True),
    ]
    assert [finding.kind for finding in inspection.findings] == ["narrowed_argument"]


def test_a_call_graph_that_fans_out_is_not_expanded_into_a_tree():
    levels = "".join(
        f"static void f{n}(int n) {{ f{n - 1}(n), f{n - 1}(n / 2), f{n - 1}(n + 1); }}\n" for n in range(1, 25)
    )
    source = (
        f"__global__ void k() {{}}\nstatic void f0(int n) {{ k<<<n, 2048>>>(); }}\n{levels}int main() {{ f24(9); }}"
    )
    assert [launch.verdict for launch in inspector.inspect_source(source).launches] == ["fails"]


def test_a_helper_is_followed_from_each_of_its_calls_however_many_they_are():
    source = f"static void wait() {{ cudaDeviceSynchronize(); }}\nvoid run() {{ {'wait(); ' * 50} }}"
    assert [event.waits for event in inspector.inspect_source(source).timelines[-1].events] == [True] * 50


def test_a_function_may_have_more_early_returns_than_python_has_stack():
    body = "".join(f"if (n == {number}) return;\ncudaMemset(p, 0, {number});\n" for number in range(600))
    source = f"__global__ void k() {{}}\nvoid go(int *p, int n) {{\n{body}k<<<1, 2048>>>();\n}}"
    assert [launch.verdict for launch in inspector.inspect_source(source).launches] == ["fails"]


def test_the_timeout_covers_the_analysis():
    with pytest.raises(TimeLimitError, match="--timeout"):
        analyse(capture(Request(WAITS)), timeout=0)


def test_without_gimple_the_host_is_unknown_and_the_reason_is_given():
    inspection = analyse(replace(capture(Request(WAITS)), host_gimple=None, host_gimple_symbols=None))
    assert {launch.verdict for launch in inspection.launches} == {"ok", "fails"}
    assert "it needs gcc" in view(inspection, "timeline")
    assert any("gcc did not compile it" in note.reason for note in inspection.notes)


def test_a_keep_folder_has_the_same_timelines(tmp_path):
    tool("nvcc", "--keep", "-c", WAITS, cwd=tmp_path)
    assert inspector.inspect(tmp_path).timelines == inspector.inspect(WAITS).timelines
