"""Flags that change the commands which nvcc plans."""

import re

import pytest
from support import CASES, cuinspect, tool, view

import inspector
from inspector.errors import InputError
from inspector.formats.nvcc.flags import names_arch, parse_flags
from inspector.formats.nvcc.source_options import parse_file_options
from inspector.formats.nvcc.table import OPTIONS, Value

SOURCE = "__global__ void k(int *p) { *p = 1; }\nint main() { k<<<1, 512>>>(nullptr); }\n"


@pytest.mark.parametrize("flags", ["-t0", "--threads 2", "--enable-tile", "-arch=sm_90a"])
def test_the_kernel_its_launch_and_its_fatbin_are_found(flags):
    inspection = inspector.inspect_source(SOURCE, flags=flags.split())
    assert {fate.kind for fate in inspection.functions[0].device} == {"entry"}
    assert [launch.verdict for launch in inspection.launches] == ["ok"]
    assert {image.kind for image in inspection.images} == {"cubin", "ptx"}


def test_lto_ir_alone_is_listed_as_opaque():
    inspection = inspector.inspect_source(SOURCE, flags=["-dc", "-gencode", "arch=compute_80,code=lto_80"])
    assert [image.kind for image in inspection.images] == ["ltoir"]
    assert "Kernel: k." in view(inspection, "summary")


@pytest.mark.parametrize("flag", ["-fdevice-syntax-only", "--dependency-output=k.d", "-tilecubin"])
def test_a_flag_that_asks_for_another_product_is_refused(flag):
    with pytest.raises(InputError, match="Leave out"):
        inspector.inspect_source(SOURCE, flags=[flag])


def test_a_file_may_give_everyday_flags():
    flags = "-t0 --threads 4 -O 2 -x cu -src-in-ptx -Wconversion --gpu-architecture=all-major"
    assert parse_file_options(f"// cuinspect: {flags}", "k.cu").flags == tuple(flags.split())


def flags_of_nvcc_taking(values):
    rows = re.findall(rf"(?m)^(--\S+) <(?:{values})[^>]*>\S* +\((\S+)\)", tool("nvcc", "--help"))
    return {name for row in rows for name in row}


def test_of_nvccs_flags_that_take_a_path_a_file_may_give_only_the_include_path():
    names = flags_of_nvcc_taking("file|path|directory")
    flags = [flag for name in names for flag in parse_flags([name, "x", f"{name}=x"])]
    assert {flag.option.name for flag in flags if flag.is_allowed_in_document} == {"-I"}
    assert {flag.option.name for flag in flags if flag.is_allowed_in_database} == {"-I", "-isystem", "-include"}


def test_every_flag_that_passes_options_on_is_known():
    assert {OPTIONS[name].value for name in flags_of_nvcc_taking("options")} == {Value.PASSED}


def test_the_table_spells_options_as_nvcc_does_and_knows_each_that_takes_a_value():
    rows = re.findall(r"(?m)^(--\S+) (.*?) *\((-\S+)\) *$", tool("nvcc", "--help"))
    assert len(rows) > 100
    for long_name, value, name in rows:
        if value or long_name in OPTIONS:
            option = OPTIONS[long_name]
            assert option.name == name
            takes_value = bool(value) or name in ("-MF", "-qpp-config")  # of which the help shows none
            assert (option.value is not Value.NONE) == takes_value, name


@pytest.mark.parametrize("flag", ["-allow-unsupported-compiler", "-arbin=x", "--archiver-binary=x"])
def test_a_flag_that_starts_like_an_architecture_is_none(flag):
    assert not names_arch([flag, "-I", "arch/x86"])
    with pytest.raises(InputError, match="is not allowed in a source file"):
        parse_file_options(f"// cuinspect: {flag}", "k.cu")


def test_a_file_names_an_architecture_in_any_of_four_ways():
    assert parse_file_options("// cuinspect: -a 75 -a80 -arch=L4 --arch H100", "k.cu").archs == (
        "75",
        "80",
        "L4",
        "H100",
    )


def test_a_comma_parts_a_list_of_macros_or_folders_but_not_a_value(tmp_path):
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / "sum.h").write_text("constexpr int pair[] = {PAIR}, sum = A + B + C + D + pair[1];")
    flags = ["-DA=10,B=20", "-DC,D", "-DPAIR=100,200", f"-I{tmp_path / 'a'},{tmp_path / 'b'}"]
    inspection = inspector.inspect_source('#include "sum.h"\nstatic_assert(sum == 232);', flags=flags)
    assert not inspection.failed, inspection.diagnostics


@pytest.mark.parametrize(
    ("words", "stored", "kernels"),
    [(["-DB,N=4,C=3"], 4, 2), (["--", "-DN=4,B"], 4, 2), (["--", r"-DN=1\,2"], 2, 1)],
)
def test_a_list_of_macros_gives_the_code_that_nvcc_builds(words, stored, kernels):
    ptx = cuinspect("show", CASES / "traps" / "macro_list.cu", "--view", "ptx", *words).stdout
    assert (re.findall(r"mov\.\w+\s+%r\d+, (\d+);", ptx), ptx.count(".entry _Z")) == ([str(stored)], kernels)


def test_a_comment_cannot_have_the_preprocessor_write_a_file(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "k.cu").write_text("// cuinspect: -Ip,-MD,notes.txt,-MT, -Xcompiler=-WCUINSPECT_0_\n")
    assert "-WCUINSPECT_0_" in cuinspect("show", "k.cu", cwd=tmp_path).stdout  # gcc knows no such warning
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_the_options_comment_may_stand_anywhere_but_not_inside_a_string_or_a_comment():
    quoted = 'auto s = R"(\n// cuinspect: -a 70\n)";\n/*\n// cuinspect: -a 75\n*/\n'
    assert parse_file_options("// Licence\n" * 40 + quoted + "// cuinspect: -a 80\n", "k.cu").archs == ("80",)
