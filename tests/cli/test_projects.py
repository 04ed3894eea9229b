"""`show` and `report` of a folder of sources."""

import json
import os
import re
import shutil
import subprocess

import pytest
from support import NVCC, cuinspect, tool

import inspector
from inspector.api.projects import project_inputs

HEAVY = """\
__device__ float heavy(const float *p, int n) {
    __shared__ float tile[96];
    float a[64], sum = 0;
    _Pragma("unroll") for (int i = 0; i < 64; i++) a[i] = p[i * n + threadIdx.x];
    for (int t = 0; t < n; t++) _Pragma("unroll") for (int i = 0; i < 64; i++) a[i] = a[i] * a[(i + 7) % 64] + 1.f;
    _Pragma("unroll") for (int i = 0; i < 64; i++) sum += a[i];
    tile[n] = sum;
    __syncthreads();
    return tile[1];
}
"""
MAIN = """\
extern __device__ float heavy(const float *p, int n);
extern "C" __global__ void k(float *p, int n) { p[threadIdx.x] = heavy(p, n); }
extern "C" __global__ void divide(double *p) { p[32 * threadIdx.x] /= 3 + p[1]; }
int main() { float *p; cudaMalloc(&p, 1 << 20); k<<<1, 1024>>>(p, 8); divide<<<1, 32>>>((double *)p); }
"""
CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.18)
set(CMAKE_CUDA_COMPILER_WORKS ON)
set(CMAKE_CUDA_ARCHITECTURES 80-real)
set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
project(demo LANGUAGES CUDA)
add_library(heavy STATIC lib/heavy.cu)
add_executable(app app/main.cu)
target_link_libraries(app heavy)
"""
RDC = ("-a", "80", "--", "-rdc=true")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def shown(*arguments):
    result = cuinspect("show", "--json", *arguments)
    return result.returncode, json.loads(result.stdout)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    if not shutil.which("cmake"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no cmake on PATH")
    files = {"CMakeLists.txt": CMAKE_LISTS, "app/main.cu": MAIN, "lib/heavy.cu": HEAVY, "old/unused.cu": "#error"}
    folder = write(tmp_path_factory.mktemp("demo"), files)
    options = [f"-DCMAKE_CUDA_COMPILER={NVCC}", f"-DCMAKE_CUDA_FLAGS=-L{NVCC.parents[1] / 'lib'}"]
    argv = ["cmake", "-B", "out", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options]
    subprocess.run(argv, cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def linked_figures(project, tmp_path_factory):
    """Each kernel's registers and shared memory, from nvcc's own device link."""
    cubin = tmp_path_factory.mktemp("linked") / "all.cubin"
    tool(
        "nvcc", "-arch=sm_80", "-rdc=true", "-dlink", "-cubin", "app/main.cu", "lib/heavy.cu", "-o", cubin, cwd=project
    )
    rows = re.findall(
        r"Function (k|divide):\s+REG:(\d+) STACK:\d+ SHARED:(\d+)", tool("cuobjdump", "-res-usage", cubin)
    )
    return {name: (int(registers), int(shared)) for name, registers, shared in rows}


def figures(kernels):
    return {kernel["name"]: (kernel["registers"], kernel["shared_bytes"]) for kernel in kernels}


def test_a_cmake_project_opens_with_one_command_and_its_figures_are_the_linked_ones(project, linked_figures):
    status, document = shown(project)
    assert (status, document["failed"]) == (0, False)
    assert [file["file"] for file in document["files"]] == ["app/main.cu", "lib/heavy.cu"]
    assert "old/unused.cu" in " ".join(document["notes"])
    assert figures(document["kernels"]) == linked_figures
    assert {(kernel["file"], kernel["arch"]) for kernel in document["kernels"]} == {("app/main.cu", "sm_80")}
    assert [(f["kind"], f["file"], f["line"]) for f in document["findings"]] == [("launch_fails", "app/main.cu", 4)]


def test_a_part_of_the_project_is_linked_with_the_rest(project, linked_figures):
    assert figures(shown(project / "app", "-k", "k")[1]["kernels"]) == {"k": linked_figures["k"]}


def test_a_cmake_project_that_was_never_configured_is_linked_too(tmp_path, linked_figures):
    files = {"CMakeLists.txt": CMAKE_LISTS, "app/main.cu": MAIN, "lib/heavy.cu": HEAVY}
    _, document = shown(write(tmp_path, files), "-a", "80")
    assert figures(document["kernels"]) == linked_figures
    assert "CMAKE_EXPORT_COMPILE_COMMANDS" in " ".join(document["notes"])


def test_before_the_link_only_a_kernel_that_calls_another_file_is_unknown(project, linked_figures):
    _, document = shown(project / "app/main.cu", "--compile-commands", project / "out")
    assert figures(document["images"][0]["kernels"]) == {"k": (None, None), "divide": linked_figures["divide"]}
    assert document["launches"][0]["verdict"] == "unknown"


def test_the_terminal_has_one_table_and_strict_fails(project, linked_figures):
    result = cuinspect("show", project, "--strict")
    assert result.returncode == 1
    assert re.search(rf"k +{linked_figures['k'][0]} .*limited by registers.*launch fails +app/main.cu", result.stdout)
    assert re.search(r"divide .*uncoalesced", result.stdout)


def test_the_index_sorts_the_kernels_and_opens_one(project, tmp_path, browser, open_page, axe_violations):
    assert cuinspect("report", project, "-o", tmp_path / "site").returncode == 0
    page = open_page((tmp_path / "site/index.html").read_text())
    assert axe_violations(page) == []
    for expected in (["k", "divide"], ["divide", "k"]):
        page.get_by_role("button", name="Registers").click()
        assert page.locator("#kernels tbody th").all_inner_texts() == expected
    name, _, address = page.get_by_role("link", name="divide").get_attribute("href").partition("#")
    report = open_page((tmp_path / "site" / name).read_text(), f"#{address}")
    assert report.locator("select").first.locator(":checked").inner_text().startswith("divide")


def test_loose_programs_are_linked_apart_and_link_errors_are_results(tmp_path, linked_figures):
    light = "__device__ float heavy(const float *p, int n) { return *p; }\n"
    lost = "extern __device__ int nowhere();\n__global__ void lost(int *p) {\n*p = nowhere(); }\n"
    files = {"a/main.cu": MAIN, "a/heavy.cu": HEAVY, "b/main.cu": MAIN, "b/light.cu": light, "lost.cu": lost}
    status, document = shown(write(tmp_path, files), *RDC)
    registers = {kernel["file"]: kernel["registers"] for kernel in document["kernels"] if kernel["name"] != "divide"}
    assert registers == {"a/main.cu": linked_figures["k"][0], "b/main.cu": 24, "lost.cu": None}
    ((error,),) = (file["diagnostics"] for file in document["files"] if file["failed"])
    assert (status, error["tool"], error["line"], "-rdc=true" in error["hint"]) == (1, "nvlink", 3, True)

    write(tmp_path, {"b/again.cu": light})
    _, document = shown(tmp_path / "b", *RDC)
    ((error,),) = (file["diagnostics"] for file in document["files"] if file["failed"])
    assert all(name in error["message"] for name in ("Multiple definition", "again.cu", "light.cu"))
    assert "Two sources of one program" in error["hint"]


def test_a_source_that_does_not_compile_causes_no_link_error_in_the_others(tmp_path):
    status, document = shown(write(tmp_path, {"main.cu": MAIN, "heavy.cu": "#error"}), *RDC)
    assert (status, [file["failed"] for file in document["files"]]) == (1, [True, False])
    assert "may be in heavy.cu" in " ".join(document["notes"])


def test_a_call_through_a_pointer_is_linked_with_what_it_may_reach(tmp_path):
    caller = "__global__ void k(float (*f)(const float *, int), float *p) { *p = f(p, 1); }\n"
    write(tmp_path, {"k.cu": caller, "heavy.cu": HEAVY + "__device__ auto chosen = heavy;\n"})
    assert shown(tmp_path / "k.cu", *RDC)[1]["images"][0]["kernels"][0]["registers"] is None
    assert shown(tmp_path, *RDC)[1]["kernels"][0]["registers"] > 64


def test_build_folders_and_cmakes_probes_are_skipped(tmp_path):
    skipped = [
        "CMakeFiles/3.25/id.cu",
        "out/made.cu",
        "out/CMakeCache.txt",
        "build/lib/k.cu",
        "env/pyvenv.cfg",
        "env/k.cu",
    ]
    write(tmp_path, dict.fromkeys(["k.cu", "builder/k.cu", *skipped], ""))
    assert project_inputs(tmp_path, None)[0] == [tmp_path / "builder/k.cu", tmp_path / "k.cu"]


def test_a_database_adds_sources_of_any_suffix_but_none_that_the_build_generated(tmp_path):
    names = ["k.cpp", "out/_deps/theirs.cu"]
    entries = [{"directory": str(tmp_path), "file": name, "command": f"nvcc -x cu -c {name}"} for name in names]
    write(tmp_path, {**dict.fromkeys(names, ""), "out/compile_commands.json": json.dumps(entries)})
    assert project_inputs(tmp_path, tmp_path / "out")[0] == [tmp_path / "k.cpp"]


def test_link_time_optimisation_takes_an_architecture():
    inspection = inspector.inspect_source("__global__ void k() {}", archs=["90"], flags=["-dlto"])
    assert sorted((image.kind, str(image.arch)) for image in inspection.images) == [
        ("ltoir", "sm_90"),
        ("ptx", "sm_90"),
    ]
