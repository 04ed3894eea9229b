"""A summary reports only what the code shows, on the source line that it comes from."""

import json

import pytest
from diff.ptx_pairs import compare_texts, kernel
from msgspec.structs import replace

import inspector
from inspector.api.comparing import DiffInput, DiffOptions, compare_inputs
from inspector.model.changes import KernelChange, KernelStats
from inspector.render.views.diff.verdicts import line_summaries

SOURCE = """__global__ void waits(float *a, const float *b, volatile int *flag, int n) {
    float s = 0;
#pragma unroll 1
    for (int i = 0; i < n; ++i) {
#if NEW
        while (*flag < i) {}
#endif
        for (int j = 0; j < 16; ++j) s = s * b[i * 16 + j] + 1.f;
    }
    a[threadIdx.x] = s;
}
__global__ void unrolls(float *x, int n) {
#pragma unroll UNROLL
    for (int i = 0; i < n; ++i)
        x[i] *= 3;
}
__global__ void shares(float *x) {
    __shared__ float tile[NEW ? 8192 : 256];
    tile[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = tile[255 - threadIdx.x];
}
void launch(float *x) { shares<<<1, dim3(256, 1)>>>(x); }
"""
EDITS = """__global__ void first(float *x) {
    __shared__ float tile[32];
    tile[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = tile[31 - threadIdx.x] * 0.5f;
}
__global__ void second(float *x) {
    __shared__ float tile[32];
    tile[threadIdx.x] = x[threadIdx.x];
    x[threadIdx.x] = tile[31 - threadIdx.x] * 0.25f;
}
"""


def by_name(comparison):
    return {entry["name"]: entry for entry in json.loads(inspector.to_json(comparison))["kernels"]}


def summary(old, new):
    (step,) = compare_texts(*(kernel(body, ".shared .b32 s[16];") for body in (old, new))).steps
    return " ".join(remark.sentence for remark in line_summaries(step.kernels[0], step))


def counts(old, new):
    (found,) = compare_texts(*(kernel(body, ".shared .b32 s[16];") for body in (old, new))).kernels
    return {each.name: each.change for line in found.code.lines for each in line.count_changes}


def lines(entry):
    return [(line["line"], line["summary"]) for line in entry["lines"]]


@pytest.fixture(scope="module")
def changed():
    def side(new, unroll):
        return inspector.inspect_source(SOURCE.replace("UNROLL", unroll), archs=["sm_90"], flags=[f"-DNEW={new}"])

    return by_name(inspector.compare(side(0, "1"), side(1, "4")))


def test_a_loop_that_opens_with_another_gained_an_inner_loop(changed):
    assert lines(changed["waits"]) == [
        (6, "There is a new inner loop of 3 instructions; the new code adds 1 × 4-byte `ld.volatile.global`.")
    ]


def test_unrolling_is_reported_for_the_loop_and_not_for_each_line_in_it(changed):
    ((line, said),) = lines(changed["unrolls"])
    assert (line, said.partition(",")[0]) == (14, "The loop is now unrolled 4 times")


def test_occupancy_is_that_of_the_launchs_block_size(changed):
    entry = changed["shares"]
    # 2,048 threads hold 8 blocks. 228 KB hold 6 of 32 KB and the driver's 1 KB.
    assert [(entry[side]["block"], entry[side]["blocks_per_sm"]) for side in ("old", "new")] == [
        ([256, 1, 1], 8),
        ([256, 1, 1], 6),
    ]
    assert {"changed", "shared", "occupancy"} <= set(entry["consequences"])
    assert "Theoretical occupancy 100% → 75% at 256 threads per block" in entry["summary"]
    assert (changed["waits"]["new"]["block"], changed["waits"]["new"]["blocks_per_sm"]) == (None, None)


def test_the_lines_of_two_kernels_pair_by_their_text():
    inspection = inspector.inspect_source(EDITS, archs=["sm_90"])
    side = DiffInput("k", lambda archs: inspection, is_built=False)
    assert lines(by_name(compare_inputs(side, None, DiffOptions(pairs=(("first", "second"),))))["second"]) == [
        (4, "The new code drops 1 × `bar.sync`."),
        (10, "The operand `0.5f` of `mul.f32` became `0.25f`."),
    ]


def test_one_instruction_became_another_only_with_the_same_operands():
    same = "mul.rn.f32 %r9, %r1, %r2;"
    assert summary(same, same.replace("mul", "div")) == "`mul.rn.f32` became `div.rn.f32`."
    assert counts(same, "div.rn.f32 %r9, %r1, %r1;") == {"mul.f32": -1, "div.f32": 1}


def test_unrelated_changes_are_all_listed():
    old = "ld.global.u32 %r9, [%d1]; st.shared.u32 [s], %r9; bar.sync 0;"
    new = "ld.global.u32 %r3, [%d1]; cp.async.ca.shared.global [s+8], [%d1+32], 4; atom.global.add.u32 %r9, [%d1], %r3;"
    assert counts(old, new) == {"st.shared": -1, "bar.sync": -1, "cp.async": 1, "atom.global": 1}


def test_more_registers_are_worse_only_if_occupancy_falls():
    def change(**new):
        old = KernelStats(registers=24, block=(256, 1, 1), blocks_per_sm=8, occupancy=1.0, limited_by=("warps",))
        return KernelChange("k", "k", "kernel", "same", "k", "k", old, replace(old, **new))

    harmless, costly = change(registers=32), change(registers=64, blocks_per_sm=4, occupancy=0.5)
    assert (harmless.worse, harmless.consequences) == ([], ["registers"])
    assert (costly.worse, costly.consequences) == (["occupancy"], ["registers", "occupancy"])


def test_a_form_is_new_in_an_architecture_by_its_operands():
    old, new = kernel("mov.b32 %r9, %r1;"), kernel("max.f32 %r9, %r1, %r2, %r2;").replace("sm_90a", "sm_100")
    assert "`max.f32`, new in sm_100" in by_name(compare_texts(old, new))["k"]["summary"]
    assert "new in" not in by_name(compare_texts(old, new.replace("%r2, %r2;", "%r2;")))["k"]["summary"]
