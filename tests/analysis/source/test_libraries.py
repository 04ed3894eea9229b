"""A header that comes through -I counts only where the user's code reaches it."""

import json

import pytest
from support import view

import inspector

LIBRARY = """\
#include "filler.h"
struct Pair { char tag;
#ifdef __CUDA_ARCH__
    double extra;
#endif
    int value; };
__device__ inline int idle_device(int x) {
    return x + 1;
}
int idle_host(int x) {
    return x + 2;
}
__device__ __forceinline__ float scaled(float x) {
    return x * 0.3;
}
template <int N> __global__ void theirs(float *p, Pair pair) { *p = scaled(*p) + pair.value; }
template <int N> void idle_launcher(float *p) {
    theirs<N><<<1, 1>>>(p, {});
}
inline int threads() {
    return 2048;
}
"""
SOURCE = "#include <library.h>\nvoid mine(float *p) { theirs<1><<<1, threads()>>>(p, {}); }\n"


@pytest.fixture(scope="module", params=[3, 11_000], ids=["small", "large"])
def inspection(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    (folder / "include").mkdir()
    (folder / "include/library.h").write_text(LIBRARY)
    (folder / "include/filler.h").write_text("inline void idle_filler() {}\n" + "// filler\n\n" * request.param)
    (folder / "k.cu").write_text(SOURCE)
    return inspector.inspect(folder / "k.cu", flags=[f"-I{folder}/include"])


def test_only_the_functions_that_are_reached_are_listed(inspection):
    assert {function.name for function in inspection.functions} == {"mine", "theirs", "scaled", "threads"}
    assert [launch.at.file for launch in inspection.launches] == ["k.cu"]
    assert ("idle" in view(inspection, "summary"), inspection.notes) == (False, ())


def test_what_is_reached_is_analysed_in_full(inspection):
    assert {finding.kind for finding in inspection.findings} == {"launch_fails", "double_literal", "layout_differs"}


def test_a_line_that_was_not_read_has_no_side(inspection):
    sides = {file["file"]: file["sides"] for file in json.loads(inspector.to_json(inspection))["lines"]}
    is_large = len(inspection.files[-1].lines) > 20_000
    assert ("include/filler.h" not in sides, sides["include/library.h"][7] is None) == (is_large, is_large)
    assert [sides["include/library.h"][line - 1] for line in (14, 21)] == ["device", "host"]
