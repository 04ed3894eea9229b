import json
import subprocess

import pytest
from diff.ptx_pairs import compare_texts, kernel
from msgspec.structs import replace
from support import CASES, cuinspect, tool

import inspector
from inspector.analysis.binary import built_file as binary
from inspector.api.comparing import DiffInput, DiffOptions, compare_inputs
from inspector.api.inspecting import inspect_request
from inspector.model.capture import ReadOptions, Request

KERNELS = CASES / "diff" / "kernels.cu"
PAIRS = CASES / "diff" / "pairs"
BASE = PAIRS / "base.ptx"
SOURCE = """
__global__ void scale(float *x) { x[threadIdx.x] *= FACTOR; }
static __global__ void clear(int *x) { x[threadIdx.x] = 0; }
#if FACTOR == 5
__global__ void extra(int *x) { *x = 1; }
#endif
"""
HIDDEN = """
#include <cstdio>
__constant__ int table[2] = {1, V};
__device__ __noinline__ int look_up(int i) { return table[i]; }
__device__ __noinline__ double scale(double x) { return x * (V == 1 ? 0.1 : 0.3); }
__global__ void says() { printf(V == 1 ? "yes" : "no!"); }
__global__ void looks_up(int *p) { *p = look_up(*p); }
__global__ void scales(double *p) { *p = scale(*p); }
__global__ void stays(double *p) { *p *= 0.7; printf("same"); }
"""


def verdicts_of(result):
    return {entry["name"]: entry["verdict"] for entry in json.loads(result.stdout)["kernels"]}


def marked(comparison):
    lines = (line for row in comparison.kernels[0].code.rows for line in (row.old, row.new) if line)
    return [line.text[start:end] for line in lines for start, end in line.marks]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    (folder / "k.cu").write_text(SOURCE)
    for factor in (3, 5):
        tool("nvcc", "-ptx", "-arch=sm_80", f"-DFACTOR={factor}", "k.cu", "-o", f"{factor}.ptx", cwd=folder)
        tool("ptxas", "-arch=sm_80", f"{factor}.ptx", "-o", f"{factor}.cubin", cwd=folder)
    return folder


def test_several_architectures_give_a_matrix_and_plain_sentences():
    result = cuinspect("diff", KERNELS, "-a", "75,80,90,100,120")
    rows = [line.split() for line in result.stdout.splitlines()]
    assert result.returncode == 1
    assert ["tiled_matmul", "identical", "identical", "changed", "same"] in rows
    assert "The new code drops 5 × shfl.sync, and adds 1 × redux.sync, new in sm_80." in result.stdout
    assert "The loop is now unrolled 4 times" in result.stdout
    assert result.stdout.count("NVVM") == 1
    assert "kernels.cu:16  int total = cg::reduce(" in result.stdout


def test_identical_ptx_shows_the_sass_instead():
    arguments = ("diff", KERNELS, "-a", "75,80", "-k", "vec_add")
    result = cuinspect(*arguments)
    assert result.returncode == 0
    assert "The PTX is identical" in result.stdout
    assert "- LDG.E.SYS" in result.stdout
    assert verdicts_of(cuinspect(*arguments, "--level", "sass", "--json")) == {"vec_add": "changed"}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("changed_other_register", ["%f1", "%f2"]),
        ("changed_rounding", ["fma.rn.f32", "fma.rz.f32"]),
        ("changed_guard_negated", ["@%p2", "@!%p2"]),
    ],
)
def test_only_the_part_that_changed_is_marked(name, expected):
    assert marked(inspector.compare(BASE, PAIRS / f"{name}.ptx")) == expected


def test_a_change_is_marked_where_it_starts_and_not_in_all_that_follows():
    body = "mul.wide.u32 %d2, %r1, {}; add.s64 %d3, %d1, %d2; ld.u32 %r3, [%d3]; popc.b32 %r4, %r3; neg.s32 %r9, %r4;"
    assert marked(compare_texts(kernel(body.format(4)), kernel(body.format(8).replace("%r3", "%r7")))) == ["4", "8"]


def test_spelling_is_counted_and_shown_on_request():
    quiet, loud = (cuinspect("diff", BASE, PAIRS / "same_commuted.ptx", *flag) for flag in ((), ("--spelling",)))
    assert (quiet.returncode, loud.returncode) == (0, 0)
    assert "2 lines differ only in register names or order" in quiet.stdout
    assert "add.s64" not in quiet.stdout
    assert "> add.s64 %rd6, %rd5, %rd3;" in loud.stdout


def test_raw_prints_what_diff_prints():
    other = PAIRS / "changed_float_sum_regrouped.ptx"
    expected = subprocess.run(["diff", "-u", BASE, other], capture_output=True, text=True, check=False).stdout
    assert sorted(cuinspect("diff", BASE, other, "--raw").stdout.splitlines()[2:]) == sorted(expected.splitlines()[2:])


def test_a_stored_ptx_guards_its_source(built):
    kept, broken = (cuinspect("diff", "3.ptx", "k.cu", f"-DFACTOR={n}", "--json", cwd=built) for n in (3, 5))
    assert (kept.returncode, verdicts_of(kept)) == (0, {"scale": "identical", "clear": "identical"})
    assert (broken.returncode, verdicts_of(broken)) == (1, {"scale": "changed", "clear": "identical", "extra": "added"})
    assert json.loads(kept.stdout)["steps"][0]["new"]["arch"] == "sm_80"


def test_one_source_under_two_sets_of_flags(built):
    flags = ("--old-flags=-DFACTOR=5", "--new-flags=-DFACTOR=3")
    result = cuinspect("diff", "k.cu", "-a", "80", *flags, "-k", "extra", "-k", "scale", "--json", cwd=built)
    assert verdicts_of(result) == {"scale": "changed", "extra": "removed"}
    assert json.loads(result.stdout)["steps"][0]["old"]["label"] == "-DFACTOR=5"


def test_two_cubins_are_compared_by_machine_code(built):
    result = cuinspect("diff", "3.cubin", "5.cubin", "--json", cwd=built)
    assert verdicts_of(result) == {"scale": "changed", "clear": "identical", "extra": "added"}
    scale = next(entry for entry in json.loads(result.stdout)["kernels"] if entry["name"] == "scale")
    (change,) = scale["changes"]
    assert [side["text"][slice(*side["marks"][0])] for side in change.values()] == ["3", "5"]
    assert scale["old"]["registers"] > 0


def test_stored_ptx_is_assembled_where_only_its_sass_can_differ(built):
    (built / "later.ptx").write_text((built / "3.ptx").read_text().replace("sm_80", "sm_90"))
    result = cuinspect("diff", "3.ptx", "later.ptx", cwd=built)
    assert result.returncode == 0
    assert "ptxas generates different SASS for 2 kernels." in result.stdout
    by_sass = cuinspect("diff", "3.ptx", "5.cubin", "--level", "sass", "--json", cwd=built)
    assert verdicts_of(by_sass) == {"scale": "changed", "clear": "identical", "extra": "added"}


def test_equal_instructions_that_read_other_constants_are_changed(tmp_path):
    for name, factor in (("old.ptx", "0.1"), ("new.ptx", "0.3")):
        body = f"ld.global.f64 %d2, [%d1]; mul.f64 %d2, %d2, {factor}; st.global.f64 [%d1], %d2;"
        (tmp_path / name).write_text(kernel(body).replace("sm_90a", "sm_80"))
    (found,) = inspector.compare(tmp_path / "old.ptx", tmp_path / "new.ptx", level="sass").kernels
    assert (found.verdict, [cause.kind for cause in found.causes]) == ("changed", ["constants"])


def test_equal_instructions_that_reach_other_data_are_changed(tmp_path):
    (tmp_path / "k.cu").write_text(HIDDEN)
    for version in (1, 2):
        tool("nvcc", "-ptx", "-arch=sm_80", f"-DV={version}", "k.cu", "-o", f"{version}.ptx", cwd=tmp_path)
    found = inspector.compare(tmp_path / "1.ptx", tmp_path / "2.ptx", level="sass").kernels
    assert {k.name: (k.verdict, k.code, [cause.kind for cause in k.causes]) for k in found} == {
        "says": ("changed", None, ["constants"]),
        "looks_up": ("changed", None, ["variable"]),
        "scales": ("changed", None, ["constants"]),
        "stays": ("identical", None, []),
    }


@pytest.mark.parametrize(
    "call",
    ["call alias;", "ld.u64 %d2, [%d1]; T: .calltargets g; call %d2, T;", "call g;"],
    ids=["alias", "targets", "name"],
)
def test_a_chosen_kernel_is_changed_by_all_that_it_reaches(call, tmp_path):
    for n in (1, 2):
        callee = f".global .u32 x; .func g() {{ st.global.u32 [x], {n}; ret; }} .func alias(); .alias alias, g;"
        other = f".func unused() {{ st.global.u32 [x], {n}; ret; }} .entry other() {{ call unused; ret; }}"
        (tmp_path / f"{n}.ptx").write_text(kernel(call, callee) + other)
    assert verdicts_of(cuinspect("diff", "1.ptx", "2.ptx", "-k", "k", "--json", cwd=tmp_path)) == {
        "k": "changed",
        "g": "changed",
    }


@pytest.mark.parametrize(
    ("suffix", "is_large", "cause"),
    [
        ("fatbin", False, "callee"),
        ("fatbin", True, "left_out"),
        ("cubin", False, "callee"),
        ("cubin", True, "machine_code"),
    ],
)
def test_a_chosen_kernel_of_a_built_file_is_changed_by_what_it_uses(suffix, is_large, cause, tmp_path, monkeypatch):
    """The fatbin has PTX that launches a kernel, and the cubin relocatable code that calls a function."""
    if is_large:
        monkeypatch.setattr(binary, "SMALL_IMAGES", 0)
    kind, use = ("entry", "mov.u64 %d2, g; st.u64 [%d1], %d2;") if suffix == "fatbin" else ("func", "call g;")
    reading = ReadOptions(kernels=("k", "idle"))

    def side(n):
        path = tmp_path / f"{n}.{suffix}"
        used = f".global .u32 x; .visible .{kind} g() {{ st.global.u32 [x], {n}; ret; }}"
        (tmp_path / "k.ptx").write_text(kernel(use, used) + ".entry idle() { ret; }")
        if suffix == "fatbin":
            tool("fatbinary", f"--create={path}", "--image3=kind=ptx,sm=90a,file=k.ptx", cwd=tmp_path)
        else:
            tool("ptxas", "-c", "-arch=sm_90a", "k.ptx", "-o", path, cwd=tmp_path)
        return DiffInput(path.name, lambda archs: inspect_request(Request(path), read_options=reading), is_built=True)

    found = {k.name: k for k in compare_inputs(side(1), side(2), DiffOptions(kernels=reading.kernels)).kernels}
    assert (found["k"].verdict, [cause.kind for cause in found["k"].causes]) == ("changed", [cause])
    assert found["idle"].verdict == "identical"


def test_a_source_takes_its_flags_from_the_build(built):
    entry = {"directory": str(built), "file": "k.cu", "command": "nvcc -DFACTOR=3 -arch=sm_80 -c k.cu"}
    (built / "compile_commands.json").write_text(json.dumps([entry]))
    result = cuinspect("diff", "3.ptx", "k.cu", "--compile-commands", "compile_commands.json", "--json", cwd=built)
    assert verdicts_of(result) == {"scale": "identical", "clear": "identical"}


def test_without_instructions_the_digest_decides_and_without_that_nothing_is_the_same(built):
    def stripped(name, **fields):
        inspection = inspector.inspect(built / name)
        (target,) = inspection.targets
        kernels = tuple(replace(entry, **fields) for entry in target.kernels)
        return replace(inspection, targets=(replace(target, sass=None, kernels=kernels),))

    for fields, clear in (({}, "identical"), ({"code_digest": None}, "changed")):
        found = inspector.compare(stripped("3.cubin", **fields), stripped("5.cubin", **fields))
        assert {k.name: k.verdict for k in found.kernels} == {"scale": "changed", "clear": clear, "extra": "added"}


def test_bad_input_is_an_error_and_never_a_verdict(built, tmp_path):
    (tmp_path / "cut.ptx").write_text(BASE.read_text()[:700])
    (tmp_path / "broken.cu").write_text("__global__ void k() { missing(); }")
    for arguments, cause in (
        ((tmp_path / "cut.ptx", tmp_path / "cut.ptx"), "cut.ptx"),
        ((BASE, tmp_path / "broken.cu"), '"missing" is undefined'),
        ((BASE,), "nothing to compare it with"),
        ((BASE, BASE, "-k", "absent"), "no kernel 'absent'"),
        ((BASE, built / "3.cubin"), "no code in common"),
    ):
        result = cuinspect("diff", *arguments)
        assert (result.returncode, result.stdout) == (2, "")
        assert cause in result.stderr


def test_toolkits_with_other_default_architectures_are_compared_at_one(tmp_path):
    def built_by_default_for(default):
        def inspect(archs):
            return replace(inspector.inspect_source("__global__ void k() {}", archs=archs or [default]), flags=())

        return DiffInput("k", inspect, is_built=False, toolkit=tmp_path / default)

    (step,) = compare_inputs(built_by_default_for("75"), built_by_default_for("80")).steps
    assert (str(step.old.arch), str(step.new.arch)) == ("sm_80", "sm_80")


def test_without_an_architecture_each_branch_on_cuda_arch_is_compared(tmp_path):
    for name, value in (("old.cu", 1), ("new.cu", 2)):
        branches = f"#if __CUDA_ARCH__ >= 800\n*a = {value};\n#else\n*a = 0;\n#endif\n"
        branches += "#ifdef __CUDA_ARCH_FEAT_SM90_ALL\na[1] = 1;\n#endif\n"
        (tmp_path / name).write_text(f"__global__ void k(int *a) {{\n{branches}}}")
    steps = inspector.compare(tmp_path / "old.cu", tmp_path / "new.cu").steps
    assert [step.kernels[0].verdict for step in steps] == ["identical", "changed", "changed"]
    assert [str(step.new.arch) for step in steps[1:]] == ["sm_80", "sm_90a"]


@pytest.mark.parametrize("space", ["const", "global"])
def test_without_ptx_a_changed_table_changes_the_kernels_that_can_read_it(space, tmp_path):
    for n in (2, 9):
        text = kernel(f"ld.{space}.u32 %r9, [w+4];", f".visible .{space} .u32 w[2] = {{1, {n}}};")
        (tmp_path / "k.ptx").write_text(text + ".entry idle() { ret; }")
        tool("ptxas", "-arch=sm_90a", "k.ptx", "-o", f"{n}.cubin", cwd=tmp_path)
    found = inspector.compare(tmp_path / "2.cubin", tmp_path / "9.cubin").kernels
    assert {each.name: each.verdict for each in found} == {"k": "changed", "idle": "identical"}
