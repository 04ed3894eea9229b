import re

import pytest
from support import NVCC, SAMPLES, tool

import inspector
from inspector.reference.glossary import concepts, explain_directive, explain_register
from inspector.reference.instructions import explain
from inspector.render.terminal import to_terminal
from inspector.render.views import VIEWS
from inspector.render.views.glossary import since_text


def test_sass_of_one_architecture_alone_is_dated_with_its_suffix():
    assert since_text(explain("HMMA.16816.F32", "sass"), "HMMA.16816.F32") == "sm_70 (HMMA)"
    dates = [str(explain(opcode, "sass").since) for opcode in ("HGMMA.64x8x16.F32", "UTCHMMA", "STSM.16.M88")]
    assert dates == ["sm_90a", "sm_100a", "sm_90"]


@pytest.mark.parametrize(
    ("opcode", "words", "anchor"),
    [
        (
            "ld.global.nc.v4.f32",
            "four floats in one 16-byte load from global memory, through the read-only",
            "ld-global-nc",
        ),
        ("add.s32", "two signed 32-bit integers", "integer-arithmetic-instructions-add"),
        ("add.rz.f64", "two doubles, rounding toward zero", "#floating-point-instructions-add"),
        ("add.f16x2", "two pairs of halves", "half-precision-floating-point-instructions-add"),
        ("cvt.rn.f16x2.f32", "two floats to a pair of halves", "-cvt"),
        ("cvt.rzi.s32.f32", "a float to a signed 32-bit integer, truncating toward zero", "-cvt"),
        ("setp.lo.u32", "is less than the second", "-setp"),
        ("mul.lo.u32", "the low half of the product", "-mul"),
        ("atom.shared.cas.b32", "compare-and-swap on a 32-bit value in shared memory", "-atom"),
        ("cp.async.bulk.tensor.2d.shared::cluster.global", "tile of a tensor", "cp-async-bulk-tensor"),
        ("mbarrier.arrive.expect_tx.shared.b64", "then arrives at it", "instructions-mbarrier-arrive"),
        ("discard.global.L2", "leaves its contents undefined.", "-discard"),
        ("subc.cc.u32", "saving the borrow", "-subc"),
        ("mul24.hi.u32", "the high 32 of the product's 48 bits", "-mul24"),
        ("shfl.up.b32", "sm_70 and later do not support", "-shfl"),
        ("add.f32.f16", "Adds a half to a float", "-add"),
        ("sub.f32.bf16", "Subtracts a float from a bfloat16", "-sub"),
        ("mov.v2.u32", "Copies two unsigned 32-bit integers.", "-mov"),
        ("multimem.st.v4.f32", "a vector of four", "-multimem"),
        ("fabric.try_get", "over the fabric", "#fabric-instructions-try-get"),
        ("wgmma.mma_async.sync.aligned", "four warps", "matrix-instructions-wgmma-mma"),
    ],
)
def test_modifiers_are_decoded_and_choose_the_page(opcode, words, anchor):
    assert words in explain(opcode).sentence
    assert explain(opcode).link.endswith(anchor)


@pytest.mark.parametrize(
    ("arch", "statement", "opcode", "words"),
    [
        ("75", "p[0] = p[1];", "LDG.E.SYS", "from global memory, with a 64-bit address."),
        ("75", "p[0] = *(volatile int *)p;", "LDG.E.STRONG.SYS", "any thread of the system"),
        ("75", "p[0] = __ballot_sync(~0u, p[threadIdx.x]);", "VOTE.ANY", "in which (a register result)"),
        ("75", 'asm("cvt.f32.f16 %0, %1;" : "=f"(*(float *)p) : "h"(*(short *)p));', "HADD2.F32", "a half to a float"),
        ("75", "p[0] = __dp2a_hi(p[1], p[2], p[3]);", "IDP.2A.HI.S16.S8", "taking the two high bytes"),
        ("75", 'asm("bfind.s32 %0, %0;" : "+r"(*p));', "FLO", "differs from the sign"),
        ("75", "p[0] = __clz(p[threadIdx.x]);", "FLO.U32", "highest set bit"),
        ("100", "__shared__ int s[9]; atomicAdd(s + *p, 1); *p = s[2];", "ATOMS.POPC.INC.32", "for each of the warp's"),
        ("100", "p[0] = __reduce_min_sync(~0u, p[threadIdx.x]);", "CREDUX.MIN.S32", "by minimum"),
    ],
)
def test_sass_is_explained_as_the_source_that_it_comes_from(tmp_path, arch, statement, opcode, words):
    (tmp_path / "k.cu").write_text(f"__global__ void k(int *p) {{ {statement} }}")
    tool("nvcc", "-cubin", f"-arch=sm_{arch}", "k.cu", cwd=tmp_path)
    assert f" {opcode} " in tool("nvdisasm", "-c", "k.cubin", cwd=tmp_path)
    assert words in explain(opcode, "sass").sentence


def test_clock_is_attributed_to_the_register_that_it_reads(tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k(long *p) { *p = clock(); }")
    (read,) = re.findall(r"%clock\w*", tool("nvcc", "-ptx", "k.cu", "-o", "-", cwd=tmp_path))
    assert [name for name in ("%clock", "%clock64") if "`clock()`" in explain_register(name).sentence] == [read]


def test_what_is_unknown_says_so():
    assert explain("frobnicate.u32").sentence.startswith("Unknown")
    assert explain("FROB", "sass").sentence.startswith("Unknown")
    assert "not decoded: `.novel`" in explain("add.novel.s32").sentence
    assert not explain_register("%mine").is_known
    assert not explain_directive(".novel").is_known


@pytest.mark.parametrize(
    ("opcode", "language", "unsaid"),
    [
        ("add.novel.rz.f32", "ptx", "toward zero"),
        ("add.f32x2.f16x2.f32x2", "ptx", "floats"),
        ("FMUL.M2.FTZ", "sass", "subnormal"),
        ("POPC.HI", "sass", "high half"),
        ("LDGMC.E.AND", "sass", "predicate"),
    ],
)
def test_a_modifier_that_is_not_decoded_makes_it_a_variant(opcode, language, unsaid):
    sentence = explain(opcode, language).sentence
    assert sentence.startswith("A variant of the instruction that ")
    assert unsaid not in sentence


def test_a_cache_hint_that_is_not_decoded_takes_nothing_away():
    assert explain("LDG.E.EF.128", "sass").sentence.endswith("16 bytes at once (not decoded: `.EF`).")


def test_a_uniform_sass_instruction_is_explained_by_its_per_thread_form():
    assert explain("UIADD3.X", "sass").sentence.startswith(
        "Uniform (once per warp): adds three integers, with the carry"
    )


def test_every_special_register_of_the_toolkits_header_has_an_entry():
    header = next(NVCC.parent.parent.glob("include/**/generated/get_sreg.h"))
    names = set(re.findall(r"%(%\w+)", header.read_text()))
    assert len(names) > 25
    assert [name for name in names if not explain_register(name).is_known] == []


@pytest.mark.parametrize("sample", ["14_variables.cu", "15_dynamic_parallelism.cu"])
def test_the_terminal_explains_everything_in_the_code_the_stub_and_the_binary(sample):
    inspection = inspector.inspect(SAMPLES / sample)
    text = to_terminal(block for name in ("ptx", "sass", "stub", "fatbin", "elf") for block in VIEWS[name](inspection))
    for term in (".entry", "EXIT", "__cudaLaunchPrologue", "__cudaRegisterEntry", "code version", ".nv.info"):
        assert re.search(rf"(?m)^{re.escape(term)} +[A-Z].*\.", text), term
    assert re.findall(r".*Unknown:.*", text) == []


@pytest.mark.parametrize(
    ("source", "hints"),
    [
        ("__shared__ int s; __device__ int d(); int main() { return s + d(); }", ["from a kernel", "a block runs"]),
        ("__global__ void k(); __global__ void parent() { k<<<1, 1>>>(); }", ["`-rdc=true`"]),
        ("int h(); __global__ void k(int *p) { *p = h(); }", ["mark it `__device__`"]),
        (
            "__global__ void k(); int main() { k(); auto f = [] __device__() {}; }",
            ["<<<blocks, threads>>>", "`--extended-lambda`"],
        ),
        (
            '__global__ void k(int *p) { asm("redux.sync.add.s32 %0, %0, -1;" : "+r"(*p));\n'
            'asm("wgmma.fence.sync.aligned;"); }',
            ["`-a sm_80`", "`-a sm_90a`"],
        ),
    ],
)
def test_a_refusal_comes_with_its_fix(source, hints):
    errors = inspector.inspect_source(source, archs=["75"]).diagnostics
    for hint in hints:
        assert any(hint in (error.hint or "") for error in errors), (hint, errors)


@pytest.mark.parametrize(
    "term", ["bank conflict", "uncoalesced", "sectors", "wavefront", "diverges", "occupancy", "spills", "predicate"]
)
def test_the_glossary_defines_each_standard_term_once(term):
    assert sum(bool(re.fullmatch(concept.pattern, term, re.I)) for concept in concepts()) == 1


def test_a_concepts_pattern_has_no_groups():
    """The page's script wraps each pattern in a group, and identifies a match by that group's number."""
    assert [concept.name for concept in concepts() if re.compile(concept.pattern).groups] == []
