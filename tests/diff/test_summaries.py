"""What a comparison says of a change: only what the code shows, on the line that it comes from."""

import json

import pytest
from diff.ptx_pairs import compare_texts, kernel

import inspector
from inspector.api.comparing import Input, Question, compare_inputs
from inspector.render.views.diff.verdicts import kernel_remarks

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
#pragma unroll TURNS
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
    return " ".join(remark.sentence for remark in kernel_remarks(step.kernels[0], step))


def lines(entry):
    return [(line["line"], line["summary"]) for line in entry["lines"]]


@pytest.fixture(scope="module")
def changed():
    def side(new, turns):
        return inspector.inspect_source(SOURCE.replace("TURNS", turns), archs=["sm_90"], flags=[f"-DNEW={new}"])

    return by_name(inspector.compare(side(0, "1"), side(1, "4")))


def test_a_loop_that_opens_with_another_gained_an_inner_loop(changed):
    assert lines(changed["waits"]) == [
        (6, "It gained an inner loop of 3 instructions; the line gained one 4-byte `ld.volatile.global`.")
    ]


def test_unrolling_is_said_of_the_loop_and_not_of_each_line_in_it(changed):
    ((line, said),) = lines(changed["unrolls"])
    assert (line, said.partition(" (")[0]) == (14, "The loop is now unrolled 4 times")


def test_the_consequences_come_first_with_the_blocks_at_the_launchs_size(changed):
    entry = changed["shares"]
    # 2,048 threads hold 8 blocks. 228 KB hold 6 of 32 KB and the driver's 1 KB.
    assert [(entry[side]["block"], entry[side]["blocks_per_sm"]) for side in ("old", "new")] == [
        ([256, 1, 1], 8),
        ([256, 1, 1], 6),
    ]
    assert {"changed", "shared", "occupancy"} <= set(entry["consequences"])
    assert entry["summary"].startswith("Shared memory 1,024 → 32,768 bytes; blocks per multiprocessor 8 → 6, at 256")
    assert (changed["waits"]["new"]["block"], changed["waits"]["new"]["blocks_per_sm"]) == (None, None)


def test_the_lines_of_two_kernels_pair_by_their_text():
    inspection = inspector.inspect_source(EDITS, archs=["sm_90"])
    side = Input("k", lambda archs: inspection, is_built=False)
    assert lines(by_name(compare_inputs(side, None, Question(pairs=(("first", "second"),))))["second"]) == [
        (4, "It lost one `bar.sync`."),
        (10, "The operand `0.5f` of `mul.f32` became `0.25f`."),
    ]


def test_one_instruction_became_another_only_with_the_same_operands():
    same = "mul.rn.f32 %r9, %r1, %r2;"
    assert summary(same, same.replace("mul", "div")) == "`mul.rn.f32` became `div.rn.f32`."
    assert summary(same, "div.rn.f32 %r9, %r1, %r1;") == "It lost one `mul.f32`, and gained one `div.f32`."


def test_unrelated_changes_are_all_listed():
    old = "ld.global.u32 %r9, [%d1]; st.shared.u32 [s], %r9; bar.sync 0;"
    new = "ld.global.u32 %r3, [%d1]; cp.async.ca.shared.global [s+8], [%d1+32], 4; atom.global.add.u32 %r9, [%d1], %r3;"
    assert summary(old, new) == (
        "It lost one 4-byte `st.shared` and one `bar.sync`, and gained one `cp.async` and one `atom.global`."
    )


def test_a_form_is_new_in_an_architecture_by_its_operands():
    old, new = kernel("mov.b32 %r9, %r1;"), kernel("max.f32 %r9, %r1, %r2, %r2;").replace("sm_90a", "sm_100")
    assert "`max.f32`, new in sm_100" in by_name(compare_texts(old, new))["k"]["summary"]
    assert "new in" not in by_name(compare_texts(old, new.replace("%r2, %r2;", "%r2;")))["k"]["summary"]
