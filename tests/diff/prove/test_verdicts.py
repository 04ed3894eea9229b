"""Pairs whose verdict follows from the PTX manual. ptxas confirms that each side is valid PTX."""

import json

import pytest
from diff.ptx_pairs import HEAD, compare_texts, kernel, verdicts
from support import CASES, tool

import inspector

PAIRS = CASES / "diff" / "pairs"
FLOATS = "ld.global.f32 %r3, [%d1]; ld.global.f32 %r4, [%d1+4];"
LOOP = "L: {} add.s32 %r8, %r8, 1; setp.lt.s32 %p2, %r8, %r2; @%p2 bra L;"
PRODUCTS = FLOATS + "mul.f32 %r5, %r1, %r2; mul.f32 %r6, %r3, %r4;"
CALLEE = ".func (.param .b32 r) f(.param .b32 x, .param .b32 y) {{ .reg .b32 %v<3>; ld.param.b32 %v1, [x]; {} }}"
CALLEE = CALLEE.replace("{}", "ld.param.b32 %v2, [y]; {} st.param.b32 [r], %v1; ret;")
CALL = "{{ .param .b32 s; .param .b32 t; .param .b32 u; {} call (u), f, (s, t); ld.param.b32 %r9, [u]; }}"
SHARED = ".shared .u32 s[2]; mov.u64 %d2, s;"
CALL_F = CALL.format("st.param.b32 [s], %r1; st.param.b32 [t], %r2;")

PAIR = "ld.global.v2.b64 {%d2, %d3}, [%d1];"
THREAD = "mov.u32 %r3, %tid.x;"

SAME = {
    "an inverted branch": (
        "mov.b32 %r9, 1; @%p1 bra A; mov.b32 %r9, 2; A:",
        "setp.ge.s32 %p2, %r1, %r2; mov.b32 %r9, 2; @%p2 bra B; mov.b32 %r9, 1; B:",
    ),
    "a guard as a selection": ("mov.b32 %r9, 1; @%p1 mov.b32 %r9, %r2;", "selp.b32 %r9, %r2, 1, %p1;"),
    "a mirrored test": ("setp.gt.u32 %p2, %r1, 15; @%p2 trap;", "setp.le.u32 %p2, 16, %r1; @%p2 trap;"),
    "a decimal float": ("add.f32 %r9, %r1, 0.1;", "add.f32 %r9, %r1, 0f3DCCCCCD;"),
    "a double that is rounded": ("add.f32 %r9, %r1, 0d3FB999999999999A;", "add.f32 %r9, %r1, 0f3DCCCCCD;"),
    "the order of modifiers": ("add.rn.ftz.f32 %r9, %r1, %r2;", "add.ftz.rn.f32 %r9, %r1, %r2;"),
    "a guard that always holds": ("mov.pred %p2, 1; @%p2 ld.u32 %r9, [%d1];", "ld.u32 %r9, [%d1];"),
    "the sides of an equality": ("set.eq.u32.f32 %r9, %r1, %r2;", "set.eq.u32.f32 %r9, %r2, %r1;"),
    "the sides of a dot product": ("dp4a.s32.s32 %r9, %r1, -1, 0;", "mov.b32 %r3, -1; dp4a.s32.s32 %r9, %r3, %r1, 0;"),
    "a cache policy in a register": (
        "ld.global.L2::cache_hint.u32 %r9, [%d1], 0x1000000000000000;",
        "mov.b64 %d2, 0x1000000000000000; ld.global.L2::cache_hint.u32 %r9, [%d1], %d2;",
    ),
    "a shared address in 64 bits": (SHARED + "ld.shared.u32 %r9, [s+4];", SHARED + "ld.shared.u32 %r9, [%d2+4];"),
    "a negative literal": ("and.b32 %r9, %r1, -4;", "and.b32 %r9, %r1, 0xFFFFFFFCU;"),
    "a widened index": (
        "mul.wide.u32 %d2, %r1, 4; add.s64 %d3, %d1, %d2; ld.u32 %r9, [%d3+8];",
        "cvt.u64.u32 %d2, %r1; add.s64 %d2, %d2, 2; shl.b64 %d2, %d2, 2; add.s64 %d3, %d2, %d1; ld.u32 %r9, [%d3];",
    ),
    "a pointer that starts further on": (
        "mov.b32 %r8, 0; mov.b64 %d2, %d1;" + LOOP.format("st.u32 [%d2], %r8; add.s64 %d2, %d2, 4;"),
        "mov.b32 %r8, 0; add.s64 %d2, %d1, 8;" + LOOP.format("add.s64 %d2, %d2, 4; st.u32 [%d2+-12], %r8;"),
    ),
    "a copy that goes round a loop": (
        "mov.b32 %r8, 0;" + LOOP.format("st.u32 [%d1], %r1;"),
        "mov.b32 %r8, 0;" + LOOP.format("mov.b32 %r3, %r1; st.u32 [%d1], %r3; mov.b32 %r1, %r3;"),
    ),
    "a register that hides another": (
        "mov.b32 %r9, 1; { .reg .b32 %r9; mov.b32 %r9, 2; }",
        "mov.b32 %r9, 1;",
    ),
    "sixteen bytes as two numbers or four": (
        "ld.global.v4.u32 {%r3, %r4, %r5, %r6}, [%d1]; st.global.v4.u32 [%d1+16], {%r5, %r6, %r4, %r3};",
        PAIR + "mov.b64 {%r3, %r4}, %d2; mov.b64 %d2, {%r4, %r3}; st.global.v2.b64 [%d1+16], {%d3, %d2};",
    ),
    "bytes loaded one by one or cut from a word": (
        "ld.global.v4.s8 {%h1, %h2, %h3, %h4}, [%d1]; cvt.s32.s16 %r9, %h3;",
        "ld.global.b32 %r3, [%d1]; prmt.b32 %r9, %r3, 0, 0xAAA2;",
    ),
    "a mask before or after a shift": (
        "shr.u32 %r3, %r1, 8; and.b32 %r3, %r3, 255; shl.b32 %r9, %r3, 2;",
        "shr.u32 %r3, %r1, 6; and.b32 %r9, %r3, 1020;",
    ),
    "bits that are shifted out": (
        "and.b32 %r3, %r1, -256; shl.b32 %r9, %r3, 2;",
        "shl.b32 %r3, %r1, 2; and.b32 %r9, %r3, -1024;",
    ),
    "a thread's index widened either way": (
        THREAD + "add.s32 %r3, %r3, -4; mul.wide.s32 %d2, %r3, 4; st.u64 [%d1], %d2;",
        THREAD + "mul.wide.u32 %d2, %r3, 4; add.s64 %d2, %d2, -16; st.u64 [%d1], %d2;",
    ),
    "a thread's index divided either way": (THREAD + "div.s32 %r9, %r3, 32;", THREAD + "shr.u32 %r9, %r3, 5;"),
    "a test that is scaled": (
        THREAD + "shl.b32 %r3, %r3, 2; setp.gt.s32 %p2, %r3, 21; @%p2 trap;",
        THREAD + "setp.gt.u32 %p2, %r3, 5; @%p2 trap;",
    ),
    "a branch as a guard": (
        "@%p1 bra A; ld.u32 %r3, [%d1]; add.s32 %r3, %r3, 1; st.u32 [%d1], %r3; A:",
        "@!%p1 ld.u32 %r3, [%d1]; @!%p1 add.s32 %r3, %r3, 1; @!%p1 st.u32 [%d1], %r3;",
    ),
    "a branch as a selection": (
        "@%p1 bra A; add.s32 %r9, %r1, 1; bra.uni B; A: shl.b32 %r9, %r2, 1; B:",
        "add.s32 %r3, %r1, 1; shl.b32 %r4, %r2, 1; selp.b32 %r9, %r4, %r3, %p1;",
    ),
    "two branches as one": (
        "@%p1 bra A; setp.eq.s32 %p2, %r1, 7; @%p2 bra A; bar.sync 0; A:",
        "setp.eq.s32 %p2, %r1, 7; or.pred %p3, %p2, %p1; @%p3 bra A; bar.sync 0; A:",
    ),
    "a renamed shared array": (
        ".shared .align 4 .b8 one[8]; st.shared.u32 [one+4], %r1;",
        ".shared .u32 two[2]; mov.u32 %r3, two; st.shared.u32 [%r3+4], %r1;",
    ),
}

CHANGED = {
    "what a guard leaves in place": (
        "mov.b32 %r9, 1; @%p1 ld.global.u32 %r9, [%d1];",
        "mov.b32 %r9, 2; @%p1 ld.global.u32 %r9, [%d1];",
    ),
    "a load out of its branch": (
        "@%p1 bra A; ld.global.u32 %r3, [%d1]; st.global.u32 [%d1+4], %r3; A:",
        "ld.global.u32 %r3, [%d1]; @%p1 bra A; st.global.u32 [%d1+4], %r3; A:",
    ),
    "the arms of a branch": (
        "mov.b32 %r9, 1; @%p1 bra A; mov.b32 %r9, 2; A:",
        "mov.b32 %r9, 2; @%p1 bra A; mov.b32 %r9, 1; A:",
    ),
    "which carry is added": (
        "add.cc.u32 %r3, %r1, 1; add.cc.u32 %r4, %r2, 1; addc.u32 %r9, %r3, %r4;",
        "add.cc.u32 %r4, %r2, 1; add.cc.u32 %r3, %r1, 1; addc.u32 %r9, %r3, %r4;",
    ),
    "a clock read once or twice": (
        "mov.u32 %r3, %clock; mov.u32 %r4, %clock; sub.u32 %r9, %r4, %r3;",
        "mov.u32 %r3, %clock; sub.u32 %r9, %r3, %r3;",
    ),
    "a clock read inside a vector": (
        "mov.b64 %d2, {%clock, %clock_hi}; mov.b64 %d3, {%clock, %clock_hi}; st.v2.u64 [%d1], {%d2, %d3};",
        "mov.b64 %d2, {%clock, %clock_hi}; st.v2.u64 [%d1], {%d2, %d2};",
    ),
    "a clock read with an offset": (
        "mov.u32 %r3, %clock+1; mov.u32 %r4, %clock+1; sub.u32 %r9, %r4, %r3;",
        "mov.u32 %r9, 0;",
    ),
    "a generic access by name or by offset": (SHARED + "ld.u32 %r9, [s];", SHARED + "ld.u32 %r9, [%d2];"),
    "the high half of a global address beside a shared one": tuple(
        SHARED + f"add.u64 %d3, %d1, {n}; cp.async.ca.shared.global [%d2], [%d3], 4;" for n in (0, 1 << 32)
    ),
    "the sides of a mixed dot product": ("dp4a.u32.s32 %r9, %r1, %r2, 0;", "dp4a.u32.s32 %r9, %r2, %r1, 0;"),
    "a single that is not widened": tuple(f"add.f64 %d2, %d1, {n}; st.f64 [%d1], %d2;" for n in ("0f3FC00000", 1.5)),
    "a volatile load repeated": (
        "ld.volatile.u32 %r9, [%d1];",
        "ld.volatile.u32 %r3, [%d1]; ld.volatile.u32 %r9, [%d1];",
    ),
    "the active mask on either side of a branch": (
        "activemask.b32 %r3; @%p1 bra A; st.u32 [%d1], %r3; A:",
        "@%p1 bra A; activemask.b32 %r3; st.u32 [%d1], %r3; A:",
    ),
    "a shuffle whose result is unused": ("shfl.sync.bfly.b32 %r3, %r1, 1, 31, -1;", ""),
    "a product that may be fused": ("mul.f32 %r9, %r1, %r2;", "mul.rn.f32 %r9, %r1, %r2;"),
    "which product is fused": (PRODUCTS + "add.f32 %r9, %r5, %r6;", PRODUCTS + "add.f32 %r9, %r6, %r5;"),
    "a float test negated without its NaN": (
        "setp.lt.f32 %p2, %r1, %r2; @%p2 trap;",
        "setp.ge.f32 %p2, %r1, %r2; @!%p2 trap;",
    ),
    "float or integer equality": ("setp.eq.f32 %p2, %r1, %r2; @%p2 trap;", "setp.eq.b32 %p2, %r1, %r2; @%p2 trap;"),
    "the extension of a narrow load": ("ld.global.s8 %r9, [%d1];", "ld.global.u8 %r9, [%d1];"),
    "the extension into a wide register": (
        "ld.global.s32 %d2, [%d1]; st.u64 [%d1], %d2;",
        "ld.global.u32 %d2, [%d1]; st.u64 [%d1], %d2;",
    ),
    "the extension of a narrow conversion": ("cvt.s8.s32 %r9, %r1;", "cvt.u8.s32 %r9, %r1;"),
    "a sum before or after it is widened": (
        "add.u32 %r3, %r1, 1; cvt.u64.u32 %d2, %r3; st.u64 [%d1], %d2;",
        "cvt.u64.u32 %d2, %r1; add.u64 %d2, %d2, 1; st.u64 [%d1], %d2;",
    ),
    "the halves of sixteen bytes": (
        "ld.global.v4.u32 {%r3, %r4, %r5, %r6}, [%d1]; st.global.v4.u32 [%d1+16], {%r4, %r3, %r5, %r6};",
        PAIR + "st.global.v2.b64 [%d1+16], {%d2, %d3};",
    ),
    "a volatile pair or one number": ("st.volatile.v2.u32 [%d1], {0, 0};", "st.volatile.u64 [%d1], 0;"),
    "an index that may be negative": tuple(
        THREAD + f"add.s32 %r3, %r3, -4; mul.wide.{type_name} %d2, %r3, 4; st.u64 [%d1], %d2;"
        for type_name in ("s32", "u32")
    ),
    "an index that may overflow": tuple(
        f"mov.u32 %r3, %ctaid.x; shl.b32 %r3, %r3, 1; cvt.u64.{type_name} %d2, %r3; st.u64 [%d1], %d2;"
        for type_name in ("s32", "u32")
    ),
    "what the other arm reads": (
        "mov.b32 %r3, 5; @%p1 bra A; mov.b32 %r3, 6; mov.b32 %r9, 1; bra.uni B; A: mov.b32 %r9, %r3; B:",
        "selp.b32 %r9, 6, 1, %p1;",
    ),
    "a saturating sum": ("add.s32 %r9, %r1, %r2;", "add.sat.s32 %r9, %r1, %r2;"),
    "a register that hides nothing": (
        "mov.b32 %r9, 1; { .reg .b32 %r9; mov.b32 %r9, 2; }",
        "mov.b32 %r9, 1; { mov.b32 %r9, 2; }",
    ),
    "a label that hides another": (
        "{ @%p1 bra A; st.u32 [%d1], 1; A: } st.u32 [%d1], 2; A:",
        "{ @%p1 bra A; st.u32 [%d1], 1; B: } st.u32 [%d1], 2; A:",
    ),
    "which of two like arrays": (
        ".shared .u32 s, t; st.shared.u32 [s], 1; st.shared.u32 [t], 2; ld.shared.u32 %r9, [s];",
        ".shared .u32 u, v; st.shared.u32 [u], 1; st.shared.u32 [v], 2; ld.shared.u32 %r9, [v];",
    ),
    "the size of a shared array": (
        ".shared .u32 s[2]; ld.shared.u32 %r9, [s];",
        ".shared .u32 s[3]; ld.shared.u32 %r9, [s];",
    ),
    "the order of a jump table": (
        "T: .branchtargets A, B; brx.idx %r1, T; A: st.u32 [%d1], 1; B:",
        "T: .branchtargets B, A; brx.idx %r1, T; A: st.u32 [%d1], 1; B:",
    ),
    "a variable that is named like an argument": tuple(
        f".shared .u64 argument; mov.u64 %d2, {name}; st.u64 [%d1], %d2;" for name in ("argument", "out")
    ),
    "which cache priority is the primary one": tuple(
        f"createpolicy.fractional.L2::{first}.L2::{second}.b64 %d2, 0.5; st.u64 [%d1], %d2;"
        for first, second in (("evict_first", "evict_unchanged"), ("evict_unchanged", "evict_first"))
    ),
    "the halves of a pair": ("mov.b64 {%r9, %r3}, %d1;", "mov.b64 {%r3, %r9}, %d1;"),
    "a difference that takes three rounds to show": tuple(
        "mov.b32 %r8, 0; mov.b32 %r9, 0; mov.b32 %r3, 0; mov.b32 %r4, 0;"
        + LOOP.format(f"mov.b32 %r9, %r3; mov.b32 %r3, %r4; mov.b32 %r4, {last};")
        for last in ("%r1", "%r2")
    ),
}

TABLE = "ld.global.u32 %r9, [table];"
POINTER = "ld.u64 %d2, [%d1]; P: .callprototype _ (); call %d2, (), P;"
TARGET = ".global .u32 x; .func g() {{ st.global.u32 [x], {}; ret; }} .global .u64 pointer = g;"
ARGUMENTS = ".param .u64 {} out, .param .u32 a, .param .u32 b"
MODULES = {
    "an initial value": ("changed", *(kernel(TABLE, f".global .u32 table[2] = {{1, {n}}};") for n in (2, 3))),
    "an initial value as bytes": (
        "same",
        kernel(TABLE, ".global .u32 table[2] = {1, 2};"),
        kernel(TABLE.replace("u32", "b32"), ".global .align 4 .b8 table[8] = {1, 0, 0, 0, 2};"),
    ),
    "where a table's rows start": (
        "changed",
        *(kernel(TABLE, f".global .u32 table{bounds} = {{{{1}}, {{2}}}};") for bounds in ("[2][3]", "[3][2]")),
    ),
    "a variable that it does not use": ("identical", *(kernel("", f".global .u32 table = {n};") for n in (2, 3))),
    "a variable behind a pointer": (
        "changed",
        *(kernel(TABLE, f".global .u32 x = {n}; .global .u64 table = generic(x);") for n in (2, 3)),
    ),
    "the text of a string": (
        "changed",
        *(kernel("ld.global.u8 %r9, [$str];", f".global .b8 $str[2] = {{{n}}};") for n in (65, 66)),
    ),
    "a callee": ("changed", *(kernel(CALL_F, CALLEE.format(f"{op}.s32 %v1, %v1, %v2;")) for op in ("add", "sub"))),
    "a respelled callee": ("same", *(kernel(CALL_F, CALLEE.format(f"add.{t} %v1, %v1, %v2;")) for t in ("s32", "u32"))),
    "the order in which arguments are stored": (
        "same",
        kernel(CALL_F, CALLEE.format("")),
        kernel(CALL.format("st.param.b32 [t], %r2; st.param.b32 [s], %r1;"), CALLEE.format("")),
    ),
    "the order of arguments": (
        "changed",
        kernel(CALL_F, CALLEE.format("")),
        kernel(CALL.format("st.param.b32 [s], %r2; st.param.b32 [t], %r1;"), CALLEE.format("")),
    ),
    "what a pointer may call": ("changed", *(kernel(POINTER, TARGET.format(n)) for n in (1, 2))),
    "launch bounds": ("changed", *(kernel("", directives=f".maxntid {n}") for n in (128, 256))),
    "launch bounds in full": ("same", *(kernel("", directives=f".maxntid {n}") for n in ("128", "128, 1, 1"))),
    "a hint to the whole function": ("same", kernel(""), kernel("", directives='.pragma "nounroll";')),
    "a pragma after all the code": ("changed", kernel("ret;"), kernel('ret; .pragma "enable_smem_spilling";')),
    "linkage": ("changed", kernel(""), kernel("").replace(".visible", ".weak")),
    "an unused parameter": ("changed", kernel(""), kernel("", parameters=ARGUMENTS.format("") + ", .param .u8 c")),
    "a pointer that promises nothing": ("same", kernel(""), kernel("", parameters=ARGUMENTS.format(".ptr .align 1"))),
    "a pointer's alignment": ("changed", kernel(""), kernel("", parameters=ARGUMENTS.format(".ptr .align 16"))),
}
ALL = {
    **{f"same: {name}": ("same", *map(kernel, pair)) for name, pair in SAME.items()},
    **{f"changed: {name}": ("changed", *map(kernel, pair)) for name, pair in CHANGED.items()},
    **MODULES,
}


@pytest.mark.parametrize("name", ALL)
def test_the_verdict_follows_the_meaning(name, tmp_path):
    verdict, old, new = ALL[name]
    for text in (old, new):
        (tmp_path / "side.ptx").write_text(text)
        tool("ptxas", "-arch=sm_90a", "side.ptx", cwd=tmp_path)
    for found in (compare_texts(old, new).kernels[0], compare_texts(new, old).kernels[0]):
        assert found.verdict == verdict
        assert "unread" not in [cause.kind for cause in found.causes]
        assert (verdict == "changed") == bool(found.causes or (found.code and found.code.count("changed")))


@pytest.mark.parametrize("path", sorted(PAIRS.glob("*_*.ptx")), ids=lambda path: path.stem)
def test_the_stored_pairs(path):
    (found,) = inspector.compare(PAIRS / "base.ptx", path).kernels
    assert found.verdict == path.stem.partition("_")[0]


def test_sixteen_bytes_are_the_same_under_either_vector_type():
    source = CASES / "diff" / "sixteen_bytes.cu"
    assert [k.verdict for k in inspector.compare(source, source, old_arch="90", new_arch="100").kernels] == ["same"] * 2


def test_the_steps_of_five_kernels():
    inspection = inspector.inspect(CASES / "diff" / "kernels.cu", archs=["75,80,90,100,120"])
    for step in json.loads((CASES / "diff" / "expected.json").read_text())["steps"]:
        found = {
            k.name: k
            for k in inspector.compare(inspection, inspection, old_arch=step["from"], new_arch=step["to"]).kernels
        }
        assert {name for name, k in found.items() if k.verdict in ("same", "identical")} == set(step["same"])
        assert {name for name, k in found.items() if k.verdict == "changed"} == set(step["changed"])
        assert all(any(new in opcode for opcode in found[name].gained) for name, new in step["new"].items())
        assert not any(found[name].gained or found[name].lost for name in step["same"])


@pytest.mark.parametrize("crossing", ["ld.global.u32 %r9, [%d1];", "add.s32 %r9, %r1, 1;"])
def test_nothing_crosses_an_unknown_opcode(crossing):
    unknown = "frobnicate.b32 %r5, %r2;"
    assert verdicts(kernel(crossing + unknown), kernel(unknown + crossing)) == {"k": "changed"}
    assert verdicts(kernel(crossing + unknown), kernel(crossing + unknown.replace("%r5", "%r6"))) == {"k": "same"}


def test_an_accumulator_is_another_value_after_the_wait():
    start = "wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {%r3, %r4}, %d1, %d1, 1, 1, 1, 0, 0;"
    wait, copy = "wgmma.wait_group.sync.aligned 0;", "mov.b32 %r9, %r3;"
    assert verdicts(kernel(start + wait + copy), kernel(start + copy + wait)) == {"k": "changed"}


def test_code_that_cannot_be_followed_is_changed_and_says_why():
    body = ".reg .v2 .b32 v; mov.b32 v.x, %r1; mov.b32 %r9, v.x;"
    (found,) = compare_texts(kernel(body), kernel(body.replace("%r1", "%r2"))).kernels
    assert (found.verdict, found.causes[0].kind) == ("changed", "unread")
    assert found.code.count("changed") == 1


def test_kernels_are_paired_by_name_without_path_hashes():
    def module(scope, *others):
        names = [f"_ZN{len(scope)}{scope}6hiddenEv", *others]
        return HEAD + "".join(f".entry {name}() {{ ret; }}\n" for name in names)

    old, new = module("_GLOBAL__N__8f042e85_4_a_cu_1", "gone"), module("_GLOBAL__N__11112222_9_longer_cu_1", "come")
    assert verdicts(old, new) == {"hidden": "identical", "gone": "removed", "come": "added"}


def test_the_counters_in_names_from_numba_do_not_count():
    def module(count, stored=1, size=8):
        array, callee = f"_cudapy_smem_{count}", f"_ZN8__main__1fB{len(str(count)) + 1}v{count}B4cw51Ev"
        declared = f".visible .shared .b8 {array}[{size}];"
        return kernel(f"call {callee};", f"{declared} .func {callee}() {{ st.shared.u8 [{array}], {stored}; ret; }}")

    assert set(verdicts(module(9), module(10)).values()) == {"identical"}
    assert set(verdicts(module(9), module(10, stored=2)).values()) == {"changed"}
    assert set(verdicts(module(9), module(10, size=16)).values()) == {"changed"}


def test_the_counters_in_names_from_julia_do_not_count():
    old, new = ((CASES / "diff" / f"numbered_helpers_{side}.ptx").read_text() for side in "ab")
    assert list(verdicts(old, new).values()) == ["identical"] * 3
    assert list(verdicts(old, new.replace("membar.gl", "membar.cta")).values()) == ["changed", "identical", "changed"]


def test_a_lone_kernel_is_paired_though_renamed():
    assert verdicts(kernel(""), kernel("").replace(".entry k", ".entry other")) == {"other": "identical"}


def test_thousands_of_branches_need_no_deep_stack():
    steps = "".join(f"setp.eq.u32 %p2, %r1, {n}; @%p2 bra L{n}; mov.b32 %r9, {n}; L{n}:\n" for n in range(3000))
    assert verdicts(kernel(steps), kernel(steps.replace("%p2", "%p3"))) == {"k": "same"}


@pytest.mark.parametrize("load", ["ld.global.b32 %r9, [%d1];", "ld.global.v2.b32 {%r8, %r9}, [%d1];"])
def test_a_mask_of_used_bytes_changes_its_load_and_not_the_kernels_attributes(load):
    (found,) = compare_texts(kernel(load), kernel(f'.pragma "used_bytes_mask 0x7"; {load}')).kernels
    assert (found.verdict, found.causes) == ("changed", ())
