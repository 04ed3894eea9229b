"""Builds that are someone else's: `nvcc --keep` folders and CMake's compile commands."""

import json
import os
import shutil
import subprocess

import pytest
from support import NVCC, cuinspect, tool

import inspector
from inspector.errors import InputError
from inspector.toolchain.built import kept
from inspector.toolchain.compile.compile_commands import build_flags


@pytest.fixture
def project(built, tmp_path, monkeypatch):
    """The sources of a.o and the files kept from it, moved elsewhere. The recorded folder is no longer there."""
    origin = built("a.o").parent
    for name in ("inc", "kept"):
        shutil.copytree(origin / name, tmp_path / name)
    shutil.copy2(origin / "a.cu", tmp_path)
    for ptx in tmp_path.glob("kept/*.ptx"):
        ptx.write_text(ptx.read_text().replace(str(origin), "/gone"))
    monkeypatch.setattr(kept, "disassemble", lambda excerpts, *_: [""] * len(excerpts))
    return tmp_path


def lines_of(inspection):
    return [line.text for line in inspection.files[0].lines]


def test_a_keep_folder_gives_what_compiling_gives(built):
    folder = built("a.o").parent
    flags = "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=[sm_90,compute_90]"
    read, compiled = inspector.inspect(folder / "kept"), inspector.inspect(folder / "a.cu", flags=flags.split())

    def facts(inspection):
        return (
            inspection.compiler,
            [(file.name, [(line.text, line.side) for line in file.lines]) for file in inspection.files],
            [(f.name, f.at, f.space, f.device) for f in inspection.functions],
            [(launch.at, launch.kernel) for launch in inspection.launches],
            [(t.arch, [(k.symbol, k.params, k.registers) for k in t.kernels]) for t in inspection.targets],
            [[i.origin for function in t.sass for i in function.instructions] for t in inspection.targets],
            [stub.slots for stub in inspection.host.stubs],
        )

    for from_files, from_source in zip(facts(read), facts(compiled), strict=True):
        assert from_files == from_source
    assert read.steps == ()
    assert str(folder) not in inspector.to_html(read)


def test_a_moved_keep_folder_finds_its_sources_beside_it(project):
    inspection = inspector.inspect(project / "kept")
    assert [file.name for file in inspection.files] == ["a.cu", "inc/twice.cuh"]
    assert lines_of(inspection) == (project / "a.cu").read_text().splitlines()


@pytest.mark.parametrize("edit", [os.unlink, lambda path: path.write_text("// new\n" + path.read_text())])
def test_a_source_that_is_gone_or_changed_is_shown_as_preprocessed(project, edit):
    edit(project / "a.cu")
    inspection = inspector.inspect(project / "kept")
    assert "a.cu is missing or has changed" in " ".join(map(str, inspection.notes))
    assert "void scale(" in lines_of(inspection)[2]
    assert [launch.at.line for launch in inspection.launches] == [13, 14, 15, 16]


def test_files_of_an_earlier_build_are_passed_over(project):
    old = (project / "kept" / "a.compute_80.ptx").read_text().replace("sm_80", "sm_75")
    (project / "kept" / "a.ptx").write_text(old)
    assert [str(target.arch) for target in inspector.inspect(project / "kept").targets] == ["sm_80", "sm_90"]
    assert [str(target.arch) for target in inspector.inspect(project / "kept", archs=["90"]).targets] == ["sm_90"]


def test_two_compiles_in_one_folder_are_told_apart(built, project):
    tool("nvcc", "-ptx", "--keep", shutil.copy(built("b.cu"), project / "kept"), cwd=project / "kept")
    with pytest.raises(InputError, match=r"holds 2 compiles. Name one: .*a\.cpp4\.ii, .*b\.cpp1\.ii"):
        inspector.inspect(project / "kept")
    result = cuinspect("report", project / "kept", "-o", project / "site")
    assert result.returncode == 0, result.stderr
    assert sorted(page.name for page in (project / "site").iterdir()) == ["a.html", "b.html", "index.html"]


def test_a_compile_that_stopped_early_says_so(project):
    for path in project.glob("kept/*"):
        if path.suffix != ".ii":
            path.unlink()
    with pytest.raises(InputError, match="no PTX or cubin for a: that compile stopped early"):
        inspector.inspect(project / "kept")


CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.18)
set(CMAKE_CUDA_COMPILER_WORKS ON)
project(demo LANGUAGES CUDA)
add_library(demo OBJECT src/k.cu)
set_target_properties(demo PROPERTIES CUDA_ARCHITECTURES "86-real;90-virtual" POSITION_INDEPENDENT_CODE ON)
target_include_directories(demo PRIVATE "my include")
target_include_directories(demo SYSTEM PRIVATE third)
target_compile_definitions(demo PRIVATE WIDTH=24 "GREETING=\\"a b\\"")
target_compile_options(demo PRIVATE -Wall --extended-lambda -Xcompiler=-Wextra,-fopenmp "SHELL:-maxrregcount 40")
"""
KERNEL = """\
#include "mine.h"
#include <theirs.h>
static_assert(sizeof(GREETING) == 4, "");
__global__ void k(int *p) { __shared__ int t[WIDTH * MINE * THEIRS]; t[*p] = 1; __syncthreads(); *p = t[1]; }
"""


def test_flags_come_from_a_real_cmake_build(tmp_path):
    if not shutil.which("cmake"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no cmake on PATH")
    files = {"CMakeLists.txt": CMAKE_LISTS, "src/k.cu": KERNEL}
    for name, text in (
        files | {"my include/mine.h": "#define MINE 2\n", "third/theirs.h": "#define THEIRS 5\n"}
    ).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    options = [f"-DCMAKE_CUDA_COMPILER={NVCC}", f"-DCMAKE_CUDA_FLAGS=-L{NVCC.parents[1] / 'lib'}"]
    argv = ["cmake", "-B", "build", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options]
    subprocess.run(argv, cwd=tmp_path, check=True, capture_output=True)
    assert "--options-file" in (tmp_path / "build" / "compile_commands.json").read_text()
    result = cuinspect("show", "k.cu", "--json", "--compile-commands", "../build", cwd=tmp_path / "src")
    assert (result.returncode, result.stderr) == (0, "")
    cubin, ptx = json.loads(result.stdout)["images"]
    assert (cubin["kind"], cubin["arch"], ptx["kind"], ptx["arch"]) == ("cubin", "sm_86", "ptx", "sm_90")
    assert cubin["kernels"][0]["shared_bytes"] == 24 * 2 * 5 * 4


@pytest.fixture
def flags_of(tmp_path):
    (tmp_path / "build").mkdir()
    (tmp_path / "k.cu").touch()

    def flags(command, bom=""):
        entry = {"directory": str(tmp_path / "build"), "file": "../k.cu"}
        entry["command" if isinstance(command, str) else "arguments"] = command
        (tmp_path / "db.json").write_text(bom + json.dumps([entry]))
        return build_flags(tmp_path / "db.json", tmp_path / "k.cu")

    return flags


def test_paths_and_response_files_are_relative_to_the_commands_folder(flags_of, tmp_path):
    (tmp_path / "build" / "outer.rsp").write_bytes(b'-I"../a b"\r\n@inner.rsp -DLATE\r\n')
    (tmp_path / "build" / "inner.rsp").write_text("-isystem=sys -gencode arch=compute_80,code=sm_80")
    command = ["ccache", "nvcc", "-optf", "outer.rsp", "-MD", "-MT", "k.o", "-MF", "k.d", "-x", "cu", "-c", "../k.cu"]
    flags = flags_of([*command, "-std", "c++17", "-o", "k.o"], bom="\ufeff")
    assert flags.others == (f"-I{tmp_path}/build/../a b", "-isystem", f"{tmp_path}/build/sys", "-DLATE", "-std=c++17")
    assert (flags.archs, flags.notes) == (("-gencode", "arch=compute_80,code=sm_80"), ())


def test_each_folder_of_a_list_is_relative_to_the_commands_folder(flags_of, tmp_path):
    assert flags_of("nvcc -Ia,b ../k.cu").others == (f"-I{tmp_path}/build/a", f"-I{tmp_path}/build/b")


def test_a_macro_that_an_entry_undefines_is_undefined(flags_of):
    flags = flags_of("env A=1 /opt/bin/nvcc-13.0 -DX -U X --undefine-macro Y,Z -UW ../k.cu")
    assert (flags.others, flags.notes) == (("-DX", "-UX", "-UY", "-UZ", "-UW"), ())


def test_a_flag_for_the_linker_is_not_taken_for_one_of_nvccs(flags_of):
    assert flags_of("nvcc -Xlinker -O1 --nvlink-options -g -c ../k.cu").others == ()


def test_the_long_spellings_of_bookkeeping_flags_are_dropped_without_a_note(flags_of):
    flags = flags_of("nvcc --generate-dependencies-with-compile --dependency-output k.d -L lib -c ../k.cu")
    assert (flags.others, flags.notes) == ((), ())


def test_a_database_cannot_name_a_program_or_a_path_to_write(flags_of):
    flags = flags_of("nvcc -ccbin ./evil -Xcompiler -fplugin=x.so,-fPIC -Xptxas=-o,out -Wp,-MD,f -O2 -c ../k.cu")
    assert flags.others == ("-Xcompiler=-fPIC", "-O2")
    assert all(word in str(flags.notes[0]) for word in ("-ccbin=./evil", "-fplugin", "-Xptxas", "-Wp"))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("clang++ -c ../k.cu", r"with clang\+\+, not with nvcc"),
        ("clang++ -DX=1 -c nvcc_demo.cu", r"with clang\+\+, not with nvcc"),
        ("ccache g++-12 -I /opt/nvcc -c ../k.cu", "not with nvcc"),
        ("mycc -DCOMPILER=/bin/nvcc -c nvcc_demo.cu -o nvcc_demo.o", "not with nvcc"),
        (["nvcc", "-Ia\0b"], "NUL"),
        ("nvcc @gone.rsp", r"gone\.rsp: there is no such file"),
        ("nvcc @self.rsp", "Does one name itself"),
        ("nvcc 'open", "No closing quotation"),
        ([1], "is no compilation database"),
    ],
)
def test_a_database_that_cannot_be_used_says_why(flags_of, tmp_path, command, message):
    (tmp_path / "build" / "self.rsp").write_text("@self.rsp")
    with pytest.raises(InputError, match=message):
        flags_of(command)


def test_a_source_that_the_database_lacks_is_refused(flags_of, tmp_path):
    flags_of("nvcc -c ../k.cu")
    with pytest.raises(InputError, match=r"has no command for .*other\.cu"):
        build_flags(tmp_path / "db.json", tmp_path / "other.cu")


def test_a_kept_relocatable_build_leaves_the_verdict_to_the_linker(tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k() {}\nint main() { k<<<1, 512>>>(); }\n")
    (tmp_path / "kept").mkdir()
    tool("nvcc", "-dc", "--keep", "--keep-dir", "kept", "k.cu", cwd=tmp_path)
    assert [launch.verdict for launch in inspector.inspect(tmp_path / "kept").launches] == ["unknown"]


def test_the_headers_of_a_toolkit_that_was_named_by_a_relative_path_are_not_the_users(tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k() {}\n")
    nvcc = os.path.relpath(NVCC, tmp_path)
    subprocess.run([nvcc, "--keep", "-c", "k.cu"], cwd=tmp_path, check=True)
    assert [file.name for file in inspector.inspect(tmp_path).files] == ["k.cu"]
