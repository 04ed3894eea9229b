"""Trials of pairs whose outcome follows from their source, or from the PTX manual."""

import json
from pathlib import Path

import pytest
from diff.ptx_pairs import kernel, trials
from support import CASES

import inspector
from inspector.api.comparing import DiffOptions, compare_architectures

SOURCE = Path(__file__).with_name("trial.cu")
PAIRS = CASES / "diff" / "pairs"
FLOATS = "ld.global.f32 %r3, [%d1]; ld.global.f32 %r4, [%d1+4]; ld.global.f32 %r5, [%d1+8];"
OWN_ELEMENTS = "mov.u32 %r10, %tid.x; mad.wide.u32 %d1, %r10, 16, %d1;"
LOOP = "mov.b32 %r8, 0; L: {} setp.lt.s32 %p2, %r8, 9; @%p2 bra L; st.u32 [%d1], 1;"


@pytest.fixture(scope="module")
def tried():
    old, new = (inspector.inspect(SOURCE, archs=["90"], flags=flags) for flags in ([], ["-DNEW"]))
    return {found["name"]: found for found in json.loads(inspector.to_json(inspector.compare(old, new)))["kernels"]}


@pytest.mark.parametrize(
    "name",
    [
        "unrolled",
        "padded",
        "dealt_otherwise",
        "widened",
        "restricted",
        "summed_first",
        "racing",
        "accumulating",
        "fetching",
    ],
)
def test_a_rewrite_that_keeps_the_meaning_agrees(tried, name):
    found = tried[f"keeps_{name}"]
    assert (found["verdict"], found["trial"]["outcome"]) == ("changed", "agrees")
    assert found["trial"]["coverage"] >= 0.8
    assert f"agree on {found['trial']['launches']} " in found["summary"]


@pytest.mark.parametrize(
    ("name", "line", "words"),
    [
        ("overlapped", "    out[2] = PICK(early, in[1]);\n}\n\n__global__ void off", "`in` = `out`"),
        ("off_by_one", "out[i] = 1;", "was not written and is now 1.0"),
        ("negative", "n / 2", "`n` = -"),
        ("unguarded", "stage[63 -", "The new side has a data race on `stage`"),
        ("tabled", "table[threadIdx.x & 3]", "`out[3]` was 4 and is now 5"),
        ("summed_in_part", "atomicAdd(sum, in[", "The results differ: `sum[0]`"),
        ("over_int", "out[6]", "`out[6]` was 0 and is now 1"),
        ("over_float", "out[7]", "`out[7]` was 0 and is now 1"),
        ("over_byte", "out[8]", "`out[8]` was 0 and is now 1"),
        ("calling", "out[5]", "`out[5]` was 7 and is now 8"),
    ],
)
def test_a_difference_names_its_launch_and_its_line(tried, name, line, words):
    text = SOURCE.read_text()
    trial = tried[name]["trial"]
    assert (trial["outcome"], trial["line"]) == ("differs", text[: text.index(line)].count("\n") + 1)
    assert words in tried[name]["summary"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("overrunning", "accesses `tile` out of bounds"),
        ("waiting_too_little", "data race on `stages`"),
        ("warp_tail", "data race on `sums`"),
        ("long_loop", "The results differ"),
        ("converted", "was -9,223,372,036,854,775,808 and is now 0"),
        ("swapped_arguments", "`x[0]` was 4 and is now 8"),
        ("fetching", "made-up value"),
        ("printing", "The printed output differs"),
        ("half_masked", "passes the wrong mask"),
    ],
)
def test_a_planted_bug_differs(tried, name, words):
    assert (tried[name]["trial"]["outcome"], tried[name]["trial"]["rounding_only"]) == ("differs", False)
    assert words in tried[name]["summary"]


def test_a_race_comes_with_the_values_that_it_caused(tried):
    trial = tried["warp_tail"]["trial"]
    assert (trial["old_value"], trial["new_value"]) == (2016, 63)  # as on an H200


def test_a_removed_barrier_is_named_though_another_remains(tried):
    line = SOURCE.read_text().partition("// removed")[0].count("\n") + 1
    assert f"removed the barrier on line {line} " in tried["unguarded"]["summary"]


def test_both_sides_of_a_common_race_are_compared_in_lockstep(tried):
    assert tried["both_racing"]["trial"]["outcome"] == "agrees"
    assert "compared with warps in lockstep" in tried["both_racing"]["summary"]


def test_a_broken_launch_of_identical_code_is_a_new_finding(tried):
    assert (tried["launched_too_large"]["verdict"], tried["launched_too_large"]["old"]["findings"]) == ("identical", [])
    assert [finding["kind"] for finding in tried["launched_too_large"]["new"]["findings"]] == ["launch_fails"]
    assert "findings" in tried["launched_too_large"]["consequences"]


def test_an_access_whose_cost_changed_is_reported_on_its_line(tried):
    padded = tried["keeps_padded"]["accesses"][-1]
    assert (padded["old"], padded["summary"][:9]) == ({"cost": 8, "ideal": 1}, f"line {padded['line']}: ")
    assert "8-way bank conflict → " in tried["keeps_padded"]["summary"]


@pytest.mark.parametrize("names", ["a b n c", "scale step raw zero", "gain slope count bias"])
def test_a_debug_build_differs_in_rounding_because_it_fuses_nothing(names):
    """An argument's random value is seeded by its name, and this kernel gives only one result for each launch."""
    a, b, n, c = names.split()
    parameters = f"float *out, float {a}, float {b}, unsigned short {n}, float {c}"
    source = f"__global__ void k({parameters}) {{ *out = {a} * ({c} + {b} * {n}); }}"
    old, new = (inspector.inspect_source(source, archs=["90"], flags=flags) for flags in ([], ["-G"]))
    assert inspector.compare(old, new).kernels[0].trial.difference.is_rounding_only


RECOMPILED = """
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;
__global__ void fetch(cudaTextureObject_t image, float *out, int n) {
    for (int i = 0; i < n; ++i) out[threadIdx.x] += tex2D<float>(image, threadIdx.x, i);
}
__global__ void by_parity(const int *in, int *sums, int n) {
    for (int i = threadIdx.x; i < n; i += 64) {
        auto half = cg::binary_partition(cg::tiled_partition<32>(cg::this_thread_block()), in[i] & 1);
        int sum = cg::reduce(half, in[i], cg::plus<int>());
        if (half.thread_rank() == 0) atomicAdd(sums + (in[i] & 1), sum + half.size());
    }
}
void run(cudaTextureObject_t image, float *out, int *in, int *sums) {
    fetch<<<1, 32>>>(image, out, 1);
    by_parity<<<1, 64>>>(in, sums, 128);
}
"""


def test_between_compilers_a_launched_kernel_is_tried_beyond_its_constant_arguments():
    comparison = compare_architectures(inspector.inspect_source(RECOMPILED, archs=["90", "100"]))
    trials = {kernel.name: kernel.trial for kernel in comparison.kernels}
    assert {name: trial.outcome for name, trial in trials.items()} == {"fetch": "agrees", "by_parity": "agrees"}
    assert trials["fetch"].coverage >= 0.8


def test_an_edit_is_found_in_a_loop_that_only_small_strides_and_paddings_reach():
    source = """
    __global__ void convolve(const float *in, float *out, int n, int taps, int stride, int gap, int skip, int count) {
        int i = blockIdx.x * 64 + threadIdx.x;
        float sum = 0;
        for (int t = 0; t < taps; ++t)
            if (int at = (i * stride + skip) * gap + t * gap; at < n && gap * skip < 30) sum += WEIGHT * in[at];
        if (i < count) out[i] = sum;
    }
    void run(float *in, float *out, int n, int taps, int stride, int gap, int skip, int count) {
        convolve<<<(count + 63) / 64, 64>>>(in, out, n, taps, stride, gap, skip, count);
    }"""
    old, new = (inspector.inspect_source(source, archs=["90"], flags=[f"-DWEIGHT={weight}"]) for weight in (3, 5))
    assert inspector.compare(old, new).kernels[0].trial.outcome == "differs"


def test_no_correct_optimisation_differs_except_in_rounding():
    path = SOURCE.with_name("optimisations.cu")
    comparison = inspector.compare(*(inspector.inspect(path, archs=["90"], flags=flags) for flags in ([], ["-DNEW"])))
    kernels = [each for each in comparison.kernels if each.kind == "kernel"]
    assert len(kernels) >= 30
    assert [each.name for each in kernels if each.is_broken or not each.outcome] == []
    assert [each.name for each in kernels if each.outcome == "differs" and "_reordered" not in each.name] == []


def test_only_a_changed_kernel_has_an_outcome(tried):
    assert (tried["mark"]["verdict"], tried["mark"]["trial"]["outcome"]) == ("changed", None)
    assert trials(kernel("add.s32 %r9, %r1, %r2;"), kernel("add.s32 %r9, %r2, %r1;")) == {"k": None}


@pytest.mark.parametrize("path", sorted(PAIRS.glob("changed_*.ptx")), ids=lambda path: path.stem)
def test_the_stored_changes_differ(path):
    assert inspector.compare(PAIRS / "base.ptx", path).kernels[0].trial.outcome == "differs"


OUTCOMES = {
    "a product that ptxas fuses": (
        "agrees",
        FLOATS + "mul.f32 %r6, %r3, %r4; add.f32 %r9, %r6, %r5;",
        FLOATS + "fma.rn.f32 %r9, %r3, %r4, %r5;",
    ),
    "a product that ptxas may not fuse": (
        "differs",
        FLOATS + "mul.rn.f32 %r6, %r3, %r4; add.rn.f32 %r9, %r6, %r5;",
        FLOATS + "fma.rn.f32 %r9, %r3, %r4, %r5;",
    ),
    "a sign moved across a product": (
        "agrees",
        FLOATS + "neg.f32 %r6, %r3; mul.f32 %r9, %r6, %r4;",
        FLOATS + "mul.f32 %r6, %r3, %r4; neg.f32 %r9, %r6;",
    ),
    "an approximate division": ("differs", *(FLOATS + f"div.{k}.f32 %r9, %r3, %r4;" for k in ("rn", "approx"))),
    "stores that are merged": ("agrees", "st.u32 [%d1+4], %r2; st.u32 [%d1], %r1;", "st.v2.u32 [%d1], {%r1, %r2};"),
    "a store that is overwritten": ("agrees", "st.u32 [%d1], %r2; st.u32 [%d1], %r1;", "st.u32 [%d1], %r1;"),
    "an atomic done twice": ("differs", "red.add.u32 [%d1], 1;", "red.add.u32 [%d1], 1;" * 2),
    "a trap": ("differs", "", "@%p1 trap;"),
    "an instruction that is not computed": (None, "mov.b32 %r9, %r1;", "vadd.u32.u32.u32 %r9, %r1, 0;"),
    "a loop that lost its step": ("differs", *(LOOP.format(step) for step in ("add.s32 %r8, %r8, 1;", ""))),
    "a loop that never ends": (None, *(f"L: st.u32 [%d1], {n}; bra L;" for n in (1, 2))),
    "code behind a guard that nothing passes": (
        None,
        *("mul.lo.s32 %r3, %r1, %r1; setp.ne.s32 %p2, %r3, 2; @%p2 ret;" + f"st.u32 [%d1], {n};" * 30 for n in (1, 2)),
    ),
}


@pytest.mark.parametrize("name", OUTCOMES)
def test_the_outcome_follows_the_meaning(name):
    outcome, old, new = OUTCOMES[name]
    for pair in ((old, new), (new, old)):
        trial = trials(*(kernel(OWN_ELEMENTS + body) for body in pair))["k"]
        assert (trial.outcome, trial.obstacle is None) == (outcome, outcome is not None)


def test_kernels_that_take_other_arguments_are_not_tried():
    longer = kernel("ld.param.u32 %r9, [c];", parameters=".param .u64 out, .param .u32 a, .param .u32 b, .param .u32 c")
    assert trials(kernel(""), longer)["k"].obstacle.kind == "parameters"


def test_a_report_tries_only_its_first_kernels():
    inspection = inspector.inspect(CASES / "diff" / "kernels.cu", archs=["90,100"])
    for step in compare_architectures(inspection, DiffOptions(max_trials=1)).steps:
        found = [each.trial.launches > 0 for each in step.kernels if each.trial]
        assert found == [index == 0 for index in range(len(found))]


@pytest.mark.parametrize(
    "malformed", ["add.s32 %r9, %r1;", "fma.rn.f32 %r9, %r1;", "shfl.sync %r9;", "mov.b64 {}, %d1;"]
)
def test_a_malformed_instruction_is_no_crash(malformed):
    assert trials(kernel(malformed), kernel("st.u32 [%d1+4], 1;" + malformed))["k"].outcome != "agrees"
