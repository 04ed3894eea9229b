"""Every kind of built file, through the API and the command."""

import json
import re
import shutil
import subprocess

import pytest
from support import CASES, NVCC, SAMPLES, cuinspect, tool

import inspector
from inspector.analysis.binary import built_file as binary
from inspector.analysis.binary import code_limit
from inspector.errors import InputError
from inspector.model.capture import Depth
from inspector.render.json.built import built_keys
from inspector.render.terminal import to_terminal
from inspector.render.views import VIEWS
from inspector.render.views.choice import view_blocks
from inspector.toolchain import toolkit
from inspector.toolchain.built import disassembler

FORMATS = {
    "a.cubin": "cubin",
    "zstd.fatbin": "fatbin",
    "concat.fatbin": "fatbin",
    "a.o": "object",
    "a_rdc.o": "object",
    "libboth.a": "static archive",
    "libthin.a": "static archive",
    "libboth.so": "shared library",
    "program": "executable",
    "linked": "executable",
}


def shown(view, inspection):
    return to_terminal(view_blocks(view, inspection))


@pytest.mark.parametrize("name", FORMATS)
def test_images_kernels_and_registers_are_cuobjdumps(built, read, name):
    path = built(name)
    inspection = read(path)
    usage = re.findall(r"Function (\S+):\n +REG:(\d+)", tool("cuobjdump", "-res-usage", path, cwd=path.parent))
    cubins = [image for image in inspection.images if image.kind == "cubin"]
    assert inspection.binary.format == FORMATS[name]
    assert len(cubins) == tool("cuobjdump", "-lelf", path, cwd=path.parent).count("ELF file")
    assert sorted((k.symbol, k.registers) for image in cubins for k in image.kernels) == sorted(
        (symbol, int(registers)) for symbol, registers in usage if "twice" not in symbol
    )


@pytest.mark.parametrize("archs", [(), ["sm_80"]])
@pytest.mark.parametrize("name", [name for name in FORMATS if name != "a.cubin"] + ["lto.fatbin"])
def test_every_fatbin_byte_is_accounted_for(built, read, name, archs):
    path = built(name)
    inspection = read(path, Depth.HEADERS, archs)
    if name.endswith(".fatbin"):
        expected = path.stat().st_size
    else:
        sizes = subprocess.run(["size", "-A", path.name], cwd=path.parent, capture_output=True, text=True, check=True)
        section = "__nv_relfatbin" if name == "a_rdc.o" else r"\.nv_fatbin"
        expected = sum(map(int, re.findall(rf"^{section} +(\d+)", sizes.stdout, re.M)))
    labelled = [*(image.stored_size for image in inspection.images), *dict(inspection.binary.overhead).values()]
    assert sum(labelled) == inspection.binary.device_bytes == expected > 0


@pytest.mark.parametrize("everywhere", [False, True])
@pytest.mark.parametrize("name", [*FORMATS, "host.o"])
def test_every_byte_of_the_file_has_a_label(built, read, name, everywhere):
    path = built(name)
    labels = built_keys(read(path, Depth.HEADERS, everywhere=everywhere))["binary"]["bytes"]
    members = ("a.o", "host.o", "b.o") if name == "libthin.a" else ()
    assert sum(labels.values()) == sum(file.stat().st_size for file in (path, *map(built, members)))
    assert min(labels.values()) > 0


def test_host_code_is_what_readelf_marks_as_executable(built, read):
    listing = subprocess.run(["readelf", "-SW", built("linked")], capture_output=True, text=True, check=True).stdout
    sections = re.findall(r"(\S+) +PROGBITS +\w+ \w+ (\w+) \w+ +([A-Z]*)", listing)
    labels = dict(read(built("linked"), Depth.HEADERS).binary.other_bytes)
    assert labels["host code"] == sum(int(size, 16) for _, size, flags in sections if "X" in flags)
    assert [labels["device code from before the link"]] == [int(s, 16) for n, s, _ in sections if n == "__nv_relfatbin"]
    assert labels["padding"] < 5 * 4096  # at most a page before each segment


@pytest.mark.parametrize("name", ["a.o", "lto.fatbin", "host.o", "linked"])
@pytest.mark.parametrize("view", VIEWS)
def test_every_view_has_words_for_a_built_file_and_blames_no_flags(built, read, name, view):
    text = shown(view, read(built(name)))
    assert text
    assert not re.search(r"these flags|nvcc made|cuinspect ran|version unknown", text)


def test_a_binary_is_known_by_its_content_whatever_its_name(built, read, tmp_path):
    assert read(shutil.copy(built("a.cubin"), tmp_path / "kernel.cu")).binary.format == "cubin"


def test_ptx_as_people_save_it_gives_the_same_kernels(tmp_path):
    clean = CASES / "traps" / "future_version.ptx"
    (tmp_path / "dump").write_bytes(b"\xef\xbb\xbf" + clean.read_bytes().replace(b"\n", b"\r\n") + b"\0")
    saved, original = inspector.inspect(tmp_path / "dump"), inspector.inspect(clean)
    assert saved.targets == original.targets
    assert (original.images[0].version, [kernel.name for kernel in original.kernels]) == ("9.9", ["k"])


def test_lto_ir_is_listed_as_opaque(built, read):
    inspection = read(built("lto.fatbin"))
    assert [(image.kind, image.damage) for image in inspection.images] == [("ltoir", None)]
    assert "opaque" in shown("fatbin", inspection)
    assert "no kernels" not in shown("summary", inspection)


def test_a_file_with_no_device_code_says_so(built):
    result = cuinspect("show", built("host.o"))
    assert (result.returncode, "This object contains no device code" in result.stdout) == (0, True)


def test_a_binary_needs_no_toolkit_but_for_sass(built, monkeypatch):
    path = built("a.cubin")
    monkeypatch.setattr(toolkit, "sys", type("NoWheels", (), {"path": [], "platform": "linux"}))
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CUDA_HOME", raising=False)
    inspection = inspector.inspect(path)
    assert (len(inspection.kernels), inspection.targets[0].sass) == (4, None)
    assert "nvdisasm was not found" in str(inspection.notes[0])
    monkeypatch.setenv("PATH", str(NVCC.parent))
    assert disassembler._find_nvdisasm(None).name == "nvdisasm"


def test_json_has_the_keys_of_a_source_with_empty_lists(built):
    result = cuinspect("show", built("b.o"), "--json")
    document = json.loads(result.stdout)
    assert (document["functions"], document["launches"], document["diagnostics"]) == ([], [], [])
    assert [(image["kind"], image["arch"]) for image in document["images"]] == [("cubin", "sm_80"), ("ptx", "sm_80")]
    for image in document["images"]:
        assert [(p["offset"], p["size"]) for p in image["kernels"][0]["params"]] == [(0, 8), (8, 1), (16, 8)]


def test_json_places_each_fatbin(built, read):
    path = built("libboth.a")
    fatbins = built_keys(read(path))["binary"]["fatbins"]
    assert [(f["member"], f["images"]) for f in fatbins] == [
        ("a.o", [0, 1, 2]),
        ("a_member_with_a_long_name.o", [3, 4]),
    ]
    assert {path.read_bytes()[f["offset"] :][:4] for f in fatbins} == {b"\x50\xed\x55\xba"}


def test_a_selects_architectures_and_names_those_that_are_there(built, read):
    assert {str(image.arch) for image in read(built("raw.fatbin"), archs=["B200"]).images} == {"sm_100f"}
    with pytest.raises(InputError, match="no image for sm_90, only for sm_80, sm_86, sm_100f"):
        read(built("raw.fatbin"), archs=["90"])


@pytest.mark.parametrize("name", ["program", "linked", "libboth.a"])
def test_each_kernel_is_joined_to_its_host_function_and_stub(built, read, name):
    host = read(built(name)).binary.host
    joined = {kernel.title for kernel in host.kernels if kernel.symbol and kernel.function and kernel.stub}
    assert joined == {"scale<float>", "scale<double>", "plain", "hidden", "second"}
    assert (len(host.kernels), host.registrations, host.is_stripped) == (5, 2, False)


def test_a_stripped_program_keeps_its_device_side(built, read, tmp_path):
    subprocess.run(["strip", built("program"), "-o", tmp_path / "stripped"], check=True)
    inspection = read(tmp_path / "stripped")
    assert len(inspection.kernels) == 5
    assert "is stripped" in shown("stub", inspection)


def test_the_objects_of_a_device_link_are_kept_apart_but_give_their_ptx(built, read):
    inspection = read(built("linked"))
    assert [image.kind for image in inspection.images] == ["cubin"]
    assert sorted(image.kind for image in inspection.binary.apart) == ["cubin", "cubin", "ptx"]
    assert ".entry plain" in shown("ptx", inspection)


def test_two_modules_keep_their_own_strings(built, read):
    subprocess.run(
        ["ar", "rcs", "two.a", built("a_rdc.o").name, built("b.o").name], cwd=built("b.o").parent, check=True
    )
    module = read(built("two.a")).targets[0].ptx
    strings = {variable.name: variable.string for variable in module.variables}
    used = {
        entry.symbol: [strings[operand] for i in entry.instructions for operand in i.operands if operand in strings]
        for entry in module.entries
    }
    assert (used["plain"], used["_Z6secondPicd"]) == (["a\n"], ["b\n"])


def test_code_among_the_data_is_found_on_request_and_kept_apart(built, read, tmp_path):
    (tmp_path / "k.ptx").write_bytes((CASES / "traps" / "future_version.ptx").read_bytes() + b"\0")
    decoy = '.ascii "\\120\\355\\125\\272\\1\\0\\20\\0 not a fatbin"\n'
    files = (built("zstd.fatbin"), built("a.cubin"), tmp_path / "k.ptx")
    source = ".section .rodata\n" + "".join(f'{decoy}.incbin "{file}"\n' for file in files)
    subprocess.run(["as", "-o", tmp_path / "data.o"], input=source, text=True, check=True)
    subprocess.run(["ld", "-r", built("b.o"), tmp_path / "data.o", "-o", tmp_path / "both.o"], check=True)
    usual, searched = read(tmp_path / "both.o"), read(tmp_path / "both.o", everywhere=True)
    assert (usual.binary.apart, usual.binary.device_bytes) == ((), searched.binary.device_bytes)
    assert (searched.targets, len(searched.images), searched.notes) == (usual.targets, 2, ())
    assert [len(image.kernels) for image in searched.binary.apart] == [1, 1, 1, 1, 1, 4, 1]
    assert "outside the fatbin sections, not counted in the totals" in shown("fatbin", searched)


def test_a_large_file_has_code_only_for_the_kernels_selected(built, read, monkeypatch):
    monkeypatch.setattr(binary, "SMALL_BYTES", 0)
    whole = read(built("a.o"), Depth.SASS)
    assert {(target.ptx, target.sass) for target in whole.targets} == {(None, None)}
    assert "Select kernels with -k NAME" in shown("sass", whole)
    assert all(kernel.code_digest for kernel in whole.kernels)
    (target,) = read(built("a.o"), Depth.SASS, ["90"], kernels=("scale<d*",)).targets
    assert [function.symbol for function in target.sass] == ["_Z5scaleIdEvPT_S0_i"]
    assert [entry.symbol for entry in target.ptx.entries] == ["_Z5scaleIdEvPT_S0_i"]
    assert any(instruction.opcode == "DMUL" for instruction in target.sass[0].instructions)


@pytest.mark.parametrize(("limit", "value"), [("MOST_BYTES", 10), ("MOST_IMAGES", 2)])
def test_a_selection_past_the_limit_is_refused_before_any_image_is_read(built, read, monkeypatch, limit, value):
    monkeypatch.setattr(binary, "SMALL_BYTES", 0)
    monkeypatch.setattr(code_limit, limit, value)
    assert len(read(built("a.o"), Depth.KERNELS, kernels=("*",)).kernels) == 4  # these views need no code
    monkeypatch.delattr(binary._ImageReader, "read_all")
    with pytest.raises(inspector.InspectorError, match="Select fewer kernels"):
        read(built("a.o"), Depth.SASS, kernels=("*",))


def test_only_the_images_that_hold_a_selected_kernel_count_against_the_limit(built, read, monkeypatch):
    monkeypatch.setattr(binary, "SMALL_BYTES", 0)
    monkeypatch.setattr(code_limit, "MOST_IMAGES", 1)
    assert read(built("program"), Depth.PTX, kernels=("second",)).targets[0].ptx
    with pytest.raises(inspector.InspectorError, match="Select fewer kernels"):
        read(built("program"), Depth.PTX, kernels=("*",))


def test_the_brief_table_of_a_large_file_has_the_figures_of_the_full_one(built, read, monkeypatch):
    full = re.findall(r"^ +(\d+) +(\d+) +(\d+) +([\d,]+) +\d+  (.*)", shown("resources", read(built("program"))), re.M)
    monkeypatch.setattr(binary, "SMALL_BYTES", 0)
    brief = shown("resources", read(built("program"), Depth.FIGURES))
    assert sorted(re.findall(r"^ +(\d+) +(\d+) +(\d+) +([\d,]+)  (.*)", brief, re.M)) == sorted(full)
    assert len(full) == 9


def test_strict_makes_a_finding_fail_the_command(built, tmp_path):
    risky = SAMPLES / "10_too_many_threads.cu"
    assert [cuinspect("show", risky, *flags).returncode for flags in ([], ["--strict"])] == [0, 1]
    assert cuinspect("report", risky, "--strict", "-o", tmp_path).returncode == 1
    assert cuinspect("show", built("b.o"), "--strict").returncode == 0
