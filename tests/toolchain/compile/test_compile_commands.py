"""Flags from a compile_commands.json."""

import json
import os
import shutil
import subprocess

import pytest
from support import NVCC, cuinspect

from inspector.errors import InputError
from inspector.toolchain.compile.compile_commands import build_flags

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


@pytest.mark.parametrize(
    "flags",
    ["-isystemsys", "-Xcompiler=-isystem,sys", "-Xcompiler -isystem -Xcompiler sys", "-Xcompiler '-isystem sys'"],
)
def test_an_include_path_for_the_host_compiler_is_kept(flags_of, tmp_path, flags):
    found = flags_of(f"nvcc {flags} -c ../k.cu")
    assert (found.others, found.notes) == (("-isystem", f"{tmp_path}/build/sys"), ())


def test_a_launcher_and_its_environment_come_before_nvcc(flags_of, tmp_path):
    flags = flags_of("env CC=/usr/bin/gcc CPATH=inc NVCC_APPEND_FLAGS=-DB ccache nvcc -DA -c ../k.cu")
    assert flags.others == ("-DA", "-DB", f"-I{tmp_path}/build/inc")


def test_a_file_that_another_compiler_builds_too_gets_the_flags_of_nvcc(tmp_path):
    entries = [{"directory": ".", "file": "k.cu", "command": f"{program} k.cu"} for program in ("c++ -DA", "nvcc -DB")]
    (tmp_path / "db.json").write_text(json.dumps(entries))
    flags = build_flags(tmp_path / "db.json", tmp_path / "k.cu")
    assert (flags.others, flags.notes) == (("-DB",), ())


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
        ("nvcc @self.rsp", "more than 64 response files"),
        ("nvcc 'open", "No closing quotation"),
        ([1], "not a compilation database"),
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
