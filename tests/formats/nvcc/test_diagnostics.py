import pytest
from support import SAMPLES

import inspector


def errors(result):
    return [(d.tool, d.at and d.at.line) for d in result.diagnostics if d.severity == "error"]


def test_a_front_end_error_still_leaves_the_split():
    result = inspector.inspect(SAMPLES / "05_wrong_side.cu")
    assert errors(result) == [("cudafe++", 7)]
    assert [(f.name, f.space, f.host) for f in result.functions] == [("halve", "device", None), ("main", "host", None)]
    assert (result.targets, result.fatbin) == ((), None)


def test_the_host_compilers_warning_is_tied_to_the_launch():
    (warning,) = inspector.inspect(SAMPLES / "06_narrowing.cu").diagnostics
    assert (warning.severity, warning.tool, warning.at.line) == ("warning", "gcc", 12)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('\n#include "absent.h"\n', ("gcc", 2)),
        ("int f() {\n#ifndef __CUDA_ARCH__\nreturn oops;\n#endif\n}", ("cudafe++", 3)),
        ("__device__ int f() {\n#ifdef __CUDA_ARCH__\nreturn oops;\n#endif\n}", ("cicc", 3)),
        ('__global__ void k(int *p) {\n*p = 1;\nasm("redux.sync.add.s32 %0, %0, -1;" : "+r"(p[1]));\n}', ("ptxas", 3)),
        ("\n__global__ void k(int i) {\n__shared__ volatile int s[20000]; s[i] = 1; }", ("ptxas", 2)),
        ("#include <utility>\n\nvoid f(const int a) { auto p = std::declval<int>(); }", ("cicc", 3)),
    ],
    ids=["missing header", "host pass only", "device pass only", "too new", "too much shared", "inside a library"],
)
def test_an_error_is_tied_to_the_users_line(source, expected):
    result = inspector.inspect_source(source, archs=["sm_75"])
    assert result.failed
    assert errors(result) == [expected]
    assert result.diagnostics[-1].at.file == "kernel.cu"
    assert "Diagnostics" in inspector.to_html(result)


def test_broken_inline_assembly_is_a_failed_compile_and_no_parse_error():
    result = inspector.inspect_source('__global__ void k() { asm volatile("} ) nonsense"); }')
    assert result.failed
    assert result.diagnostics[0].tool == "ptxas"


def test_a_warning_that_every_pass_repeats_is_listed_once():
    result = inspector.inspect_source("__global__ void k() {\nint unused;\n}", archs=["sm_75", "sm_80"])
    assert [(d.severity, d.at.line) for d in result.diagnostics] == [("warning", 2)]


def test_a_line_is_quoted_as_it_was_written_with_the_caret_on_its_token():
    lines = ["__global__ void k(int *p) { *p =   TWICE(1) + nope; }", "__global__ void j(int *p) { *p = TWICE(BAD); }"]
    source = "\n".join(["#define TWICE(x) (2 * x)", "#define BAD missing", *lines])
    quotes = [error.detail.split("\n")[1:3] for error in inspector.inspect_source(source).errors]
    assert [(line.strip(), line[caret.index("^") :][:4]) for line, caret in quotes] == [
        (lines[0], "nope"),
        (lines[1], "BAD)"),
    ]
