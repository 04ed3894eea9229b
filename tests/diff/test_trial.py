"""Trials of pairs whose outcome follows from their source, or from the PTX manual."""

import json
from pathlib import Path

import pytest
from diff.ptx_pairs import HEAD, compare_texts, kernel, trials
from support import CASES

import inspector
from inspector.api.comparing import DiffOptions, compare_architectures

SOURCE = Path(__file__).with_name("trial.cu")
PAIRS = CASES / "diff" / "pairs"
FLOATS = "ld.global.f32 %r3, [%d1]; ld.global.f32 %r4, [%d1+4]; ld.global.f32 %r5, [%d1+8];"
LOOP = "mov.b32 %r8, 0; L: add.s32 %r8, %r8, {}; setp.lt.s32 %p2, %r8, 9; @%p2 bra L; st.u32 [%d1], 1;"


@pytest.fixture(scope="module")
def tried():
    old, new = (inspector.inspect(SOURCE, archs=["90"], flags=flags) for flags in ([], ["-DNEW"]))
    return {found["name"]: found for found in json.loads(inspector.to_json(inspector.compare(old, new)))["kernels"]}


@pytest.mark.parametrize(
    "name", ["unrolled", "padded", "dealt_otherwise", "widened", "restricted", "summed_first", "racing"]
)
def test_a_rewrite_that_keeps_the_meaning_agrees(tried, name):
    found = tried[f"keeps_{name}"]
    assert (found["verdict"], found["trial"]["outcome"]) == ("changed", "agrees")
    assert found["trial"]["coverage"] >= 0.8
    assert f"agree on {found['trial']['launches']} launch" in found["summary"]


@pytest.mark.parametrize(
    ("name", "line", "words"),
    [
        ("overlapped", "    out[2] = PICK(early, in[1]);\n}\n\n__global__ void off", "`in = out`"),
        ("off_by_one", "out[i] = 1;", "and not at that point in"),
        ("negative", "n / 2", "`n = -"),
        ("unguarded", "stage[63 -", "block 64,"),
        ("tabled", "table[threadIdx.x & 3]", "stores to `out[0]`"),
        ("summed_in_part", "atomicAdd(sum, in[", "does an atomic `add` on `sum[0]`"),
        ("over_int", "out[6]", "with other values: 0 in"),
        ("over_float", "out[7]", "with other values: 0 in"),
        ("over_byte", "out[8]", "with other values: 0 in"),
        ("calling", "out[5]", "with other values: 7 in"),
    ],
)
def test_a_difference_names_its_launch_and_its_line(tried, name, line, words):
    text = SOURCE.read_text()
    trial = tried[name]["trial"]
    assert (trial["outcome"], trial["line"]) == ("differs", text[: text.index(line)].count("\n") + 1)
    assert words in tried[name]["summary"]


def test_another_use_of_shared_memory_is_no_difference_where_the_block_is_too_long_to_follow(tried):
    trial = tried["padded_and_long"]["trial"]
    assert trial["outcome"] is None
    assert "no launch showed what a whole block leaves" in trial["reason"]


def test_only_a_changed_kernel_has_an_outcome(tried):
    assert (tried["mark"]["verdict"], tried["mark"]["trial"]["outcome"]) == ("changed", None)
    assert trials(kernel("add.s32 %r9, %r1, %r2;"), kernel("add.s32 %r9, %r2, %r1;")) == {"k": None}


@pytest.mark.parametrize("path", sorted(PAIRS.glob("changed_*.ptx")), ids=lambda path: path.stem)
def test_the_stored_changes_differ(path):
    assert inspector.compare(PAIRS / "base.ptx", path).kernels[0].trial.outcome == "differs"


OUTCOMES = {
    "a product that ptxas may fuse": (
        "agrees",
        FLOATS + "mul.f32 %r6, %r3, %r4; add.f32 %r9, %r6, %r5;",
        FLOATS + "fma.rn.f32 %r9, %r3, %r4, %r5;",
    ),
    "a product that it may not fuse": (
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
    "a loop that lost its step": ("differs", *(LOOP.format(step) for step in (1, 0))),
    "a loop that is only long": (None, "st.u32 [%d1], 1;", LOOP.format(1).replace("%r8, 9;", "%r8, 99999;")),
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
        trial = trials(*map(kernel, pair))["k"]
        assert (trial.outcome, trial.reason is None) == (outcome, outcome is not None)


def test_kernels_that_take_other_arguments_are_not_tried():
    longer = kernel("", parameters=".param .u64 out, .param .u32 a, .param .u32 b, .param .u32 c")
    assert trials(kernel(""), longer)["k"].reason == "the two sides take other arguments"


def test_a_report_tries_only_its_first_kernels():
    inspection = inspector.inspect(CASES / "diff" / "kernels.cu", archs=["75,80,90,100,120"])
    for step in compare_architectures(inspection, DiffOptions(max_trials=1)).steps:
        found = [each.trial.launches > 0 for each in step.kernels if each.trial]
        assert found == [index == 0 for index in range(len(found))]


@pytest.mark.parametrize(
    "malformed", ["add.s32 %r9, %r1;", "fma.rn.f32 %r9, %r1;", "shfl.sync %r9;", "mov.b64 {}, %d1;"]
)
def test_a_malformed_instruction_is_no_crash(malformed):
    assert trials(kernel(malformed), kernel("st.u32 [%d1+4], 1;" + malformed))["k"].outcome != "agrees"


def instantiations(arch, *bodies):
    """Of one template, each with a block of its own."""
    entries = (
        kernel(body, directives=f".reqntid {32 << n}").removeprefix(HEAD).replace(" k(", f" _Z1kILi{n}EEvPiii(")
        for n, body in enumerate(bodies)
    )
    return HEAD.replace("sm_90a", arch) + "".join(entries)


def test_an_instantiation_starts_from_the_launches_of_the_one_before():
    guard = "setp.ne.s32 %p2, %r1, 77; @%p2 ret;"
    old = instantiations("sm_90", *[guard + "st.u32 [%d1+4], %r2; st.u32 [%d1], %r1;"] * 3)
    same, other = (guard + f"st.u32 [%d1], 0; st.u32 [%d1+4], %r2; st.u32 [%d1], {n};" for n in (77, 78))
    first, second, third = (
        each.trial for each in compare_texts(old, instantiations("sm_100", same, same, other)).kernels
    )
    assert (first.outcome, second.outcome, third.outcome) == ("agrees", "agrees", "differs")
    assert first.coverage == second.coverage == 1
    assert second.launches < first.launches
    assert third.difference.launch.block == (128, 1, 1)
