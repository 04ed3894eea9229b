import json
import re
import subprocess

import pytest
from support import CASES, NVCC, SAMPLES, cuinspect

import inspector
from inspector.render.findings import describe

MARKED = CASES / "findings.cu"
ARCHS = ("-a", "80,100")


def test_the_marked_lines_and_no_others_get_findings():
    findings = json.loads(cuinspect("show", MARKED, *ARCHS, "--json").stdout)["findings"]
    lines = enumerate(MARKED.read_text().splitlines(), start=1)
    expected = [(number, mark[1]) for number, line in lines if (mark := re.search(r"  // (\w+)$", line))]
    assert sorted((finding["line"], finding["kind"]) for finding in findings) == expected
    assert findings[0]["kind"] == "launch_fails"


def test_the_summary_gives_line_evidence_and_advice():
    output = cuinspect("show", MARKED, *ARCHS).stdout
    assert re.search(r"findings.cu:9: The literal 0.3 .*\n.* fma.rn.f64.*\n +Write 0.3f", output)
    assert re.search(r"findings.cu:48: step is narrowed from double to float .*\n +Parameter factor", output)


def test_choosing_a_kernel_leaves_out_the_findings_of_the_others():
    findings = json.loads(cuinspect("show", MARKED, *ARCHS, "-k", "histogram", "--json").stdout)["findings"]
    assert [finding["kind"] for finding in findings] == ["local_array"]


@pytest.mark.parametrize("sample", ["03_vector_add.cu", "14_variables.cu", "15_dynamic_parallelism.cu"])
def test_clean_code_gets_none(sample):
    assert inspector.inspect(SAMPLES / sample).findings == ()


@pytest.mark.parametrize("flags", [[], ["-rdc=true"]])
def test_the_spills_of_a_called_function_count_for_the_kernels_that_call_it(tmp_path, flags):
    (tmp_path / "k.cu").write_text("""
        __device__ __noinline__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        __global__ void before() {}
        __global__ void caller(int *p) { *p = fib(*p); }
        __global__ void after() {}
    """)
    argv = [NVCC, "-cubin", "-arch=sm_90", "-Xptxas=-v", "k.cu", *flags]
    printed = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    spilled = int(re.search(r"for _Z3fibi\s+.* (\d+) bytes spill stores", printed)[1])
    facts = json.loads(cuinspect("show", tmp_path / "k.cu", "-a", "90", "--json", "--", *flags).stdout)
    assert "at the device link" not in cuinspect("show", tmp_path / "k.cu", "-a", "90", "--", *flags).stdout
    (cubin,) = (image for image in facts["images"] if image["kind"] == "cubin")
    assert [kernel["spill_store_bytes"] for kernel in cubin["kernels"]] == [0, spilled, 0]
    assert cubin["kernels"][1]["stack_bytes"] is None  # it depends on how deep `fib` goes
    assert "register_spill" not in [finding["kind"] for finding in facts["findings"]]  # `fib` only saves registers


def test_a_spill_is_put_on_the_lines_of_its_loads_and_stores():
    inspection = inspector.inspect(MARKED, archs=["80", "100"])
    (spill,) = (finding for finding in inspection.findings if finding.kind == "register_spill")
    assert spill.main_loop.line == 31
    assert {each.at.line for each in spill.instructions if each.is_in_main_loop} <= {31, 33}
    assert {each.is_store for each in spill.instructions if each.is_in_main_loop} == {True, False}
    assert {each.at.line for each in spill.instructions if not each.is_in_main_loop} >= {29, 35}
    assert "are in the main loop, on line 31." in describe(spill).evidence


def test_a_local_array_is_blamed_on_its_run_time_index_or_on_the_loop_that_stayed():
    findings = inspector.inspect_source("""__device__ void put(float *v, int j) { v[j] = 1; }
    extern "C" __global__ void k(float *p, int n, int *at) {
        float summed[64] = {}, gathered[64], chosen[64], passed[64] = {}, x[64], y[64];
        for (int i = 0; i < n; i++)
            summed[i] += p[i];
        for (int i = 0; i < 64; i++) p[i + 64] = summed[i];
        for (int i = 0; i < n; i++) gathered[i] = p[2 * i];
        for (int i = 0; i < n; i++) p[i] = gathered[at[i]];
        for (int i = 0; i < 64; i++) chosen[i] = p[3 * i];
        p[0] = chosen[threadIdx.x] + chosen[1];
        put(passed, n);
        for (int i = 0; i < 64; i++) p[i + 128] = passed[i];
        for (int i = 0; i < n; i++) { x[i] = p[4 * i]; y[i] = p[5 * i]; }
        for (int i = 0; i < n; i++) p[i] = x[i] * y[i / 2];
    }""").findings
    assert {each.name: (each.subscript, each.loop and each.loop.line) for each in findings} == {
        "summed": ("summed[i]", 4),
        "passed": ("v[j]", None),
        "x": ("x[i]", 13),
        "y": ("y[i]", 13),
        "gathered": ("gathered[at[i]]", None),
        "chosen": ("chosen[threadIdx.x]", None),
    }


EMPTY = """#if defined(__CUDA_ARCH__) && \\
    __CUDA_ARCH__ >= 800
#define HAS_AMPERE
#endif
__device__ void helper(float *x) {
#ifdef HAS_AMPERE
    *x = 1;
#endif
}
extern "C" __global__ void direct(float *x) {
#if __CUDA_ARCH__ < 800
#else
    *x = 1;
#endif
}
extern "C" __global__ void through_helper(float *x) { helper(x); }
extern "C" __global__ void traps(float *x) {
#if __CUDA_ARCH__ >= 800
    *x = 1;
#else
    __trap();
#endif
}
extern "C" __global__ void debug_only(float *x) {
#ifdef DEBUG
    *x = 1;
#endif
}
extern "C" __global__ void warm_up() {}
"""


def test_a_kernel_that_is_compiled_out_for_an_architecture_is_empty_there(tmp_path):
    (tmp_path / "k.cu").write_text(EMPTY)
    findings = inspector.inspect(tmp_path / "k.cu", archs=["75", "80"]).findings
    found = [(each.kernel, *map(str, each.archs), each.excluded_at.line, each.is_advice) for each in findings]
    assert found == [("direct", "sm_75", 13, False), ("through_helper", "sm_75", 7, False)]
    assert "direct does nothing" in cuinspect("runs-on", tmp_path / "k.cu", "-a", "75,80", "--gpu", "T4").stdout
    assert "does nothing" not in cuinspect("runs-on", tmp_path / "k.cu", "-a", "75,80", "--gpu", "A100").stdout


def test_the_literal_that_is_blamed_is_one_that_brought_an_unwanted_double():
    findings = inspector.inspect_source("""struct Body { double mass; };
        extern "C" __global__ void k(float *x, Body *body) {
            x[0] = x[1] * 0.5; x[2] = x[3] * 0.1;
            body->mass = x[4] * 0.3;
        }""").findings
    assert [(finding.at.line, finding.literal) for finding in findings] == [(3, "0.1")]


def test_the_registers_that_a_debug_build_saves_around_calls_are_no_finding():
    result = inspector.inspect_source('extern "C" __global__ void k(float *x) { *x = sqrtf(*x); }', flags=["-G"])
    assert result.kernels[0].spill_stores
    assert result.findings == ()


def test_an_array_in_registers_is_not_blamed_for_its_neighbour_on_the_line():
    findings = inspector.inspect_source("""struct Table { float v[256]; };
        extern "C" __global__ void k(float *p, int n) {
            float pair[2] = {p[0], p[1]};
            float big[256], *alias = big;
            Table table;
            for (int i = 0; i < n; i++) big[i] = p[i];
            for (int i = 0; i < n; i++) table.v[i] = p[2 * i];
            p[2] = table.v[n / 2] * pair[0];
            p[3] = alias[n / 2] + pair[1];
        }""").findings
    assert [finding.name for finding in findings] == ["big", "table"]


def test_an_array_inside_an_object_is_found_unless_a_pointer_could_lead_elsewhere():
    findings = inspector.inspect_source("""#include <cuda/std/array>
        template <int N> struct Vector { float v[N]; __device__ float &operator[](int i) { return v[i]; } };
        struct Outer { int count; Vector<64> inner; };
        struct View { float *data; int sizes[2]; __device__ float &operator[](int i) { return data[i]; } };
        #define FILL(a) for (int i = 0; i < n; i++) a[i] = p[i]; p[0] = a[n / 2];
        extern "C" __global__ void library(float *p, int n) { cuda::std::array<float, 64> values; FILL(values) }
        extern "C" __global__ void nested(float *p, int n) { Outer outer; FILL(outer.inner) }
        extern "C" __global__ void viewed(float *p, int n) {
            float storage[64];
            View view{storage};
            FILL(view)
        }""").findings
    assert [finding.name for finding in findings] == ["values", "outer"]


def test_only_a_type_is_a_reason_to_keep_quiet_about_a_double():
    findings = inspector.inspect_source("""
        __global__ void double_buffered(float *x) { x[0] *= 0.1; }
        __global__ void wanted(float *x, double2 *) { x[0] *= 0.1; }
        void go() { double_buffered<<<1, 1>>>(0); wanted<<<1, 1>>>(0, 0); }""").findings
    assert [(finding.kind, finding.at.line) for finding in findings] == [("double_literal", 2)]


COPIES = """struct Table { int v[64]; };
    struct Four { int a, b, c, d; };
    __device__ __noinline__ int pick(const Table &t, int i) { return t.v[i]; }
    __device__ __noinline__ int pick(const Four &f, int i) { return (&f.a)[i]; }
    extern "C" __global__ void copied(Table t, int *out) { *out = pick(t, *out); }
    extern "C" __global__ void small(int *out, Four four) { *out = pick(four, *out); }
    extern "C" __global__ void fixed(const __grid_constant__ Table t, int *out) { *out = pick(t, *out); }
    extern "C" __global__ void indexed(Table t, int *out) { *out = t.v[*out]; }
"""


def test_a_parameter_that_is_copied_to_the_stack_is_advice_that_strict_lets_pass(tmp_path):
    (tmp_path / "k.cu").write_text(COPIES)
    result = cuinspect("show", tmp_path / "k.cu", "-a", "90,100", "--json", "--strict")
    findings = json.loads(result.stdout)["findings"]
    assert [(finding["kind"], finding["line"]) for finding in findings] == [("local_copy", 5), ("local_copy", 6)]
    assert "256 bytes" in findings[0]["evidence"]
    assert "__grid_constant__" in findings[0]["advice"]
    assert result.returncode == 0


def test_a_copy_that_the_source_makes_is_no_case_for_grid_constant():
    findings = inspector.inspect_source("""struct Table { int v[64]; };
        extern "C" __global__ void own(Table t, int *out) {
            Table copy = t;
            copy.v[out[0]] = 1;
            out[0] = copy.v[out[1]];
        }""").findings
    assert [finding.kind for finding in findings] == ["local_array"]
