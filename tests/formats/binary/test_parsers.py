"""Fatbins, ELF files and cubins, held against the toolkit's own programs and binutils."""

import re
import subprocess

import pytest
from support import tool

from inspector.formats.binary.cubin import Cubin, Origin
from inspector.formats.binary.elf import Elf
from inspector.formats.binary.fatbin import iter_entries
from inspector.formats.binary.reader import Reader
from inspector.formats.binary.unpacking import Unpacker
from inspector.formats.kernel_names import kernel_names
from inspector.formats.names import parse_name
from inspector.formats.ptx.module import parse_ptx
from inspector.formats.ptx.outline import keep_entries, parse_outline


@pytest.mark.parametrize(
    ("name", "compression"),
    [("raw", None), ("zstd", "zstd"), ("lz4", "lz4"), ("concat", "zstd"), ("concat_lines", "zstd")],
)
def test_images_are_those_that_cuobjdump_extracts(built, tmp_path, name, compression):
    path = built(f"{name}.fatbin")
    tool("cuobjdump", "-xelf", "all", "-xptx", "all", path, cwd=tmp_path)
    reader, unpacker = Reader(path.read_bytes(), name), Unpacker()
    entries = list(iter_entries(reader))
    images = [bytes(unpacker.read(reader, entry)).strip(b"\0\n") for entry in entries]
    assert sorted(images) == sorted(file.read_bytes().strip(b"\0\n") for file in tmp_path.iterdir())
    assert sorted((entry.kind, str(entry.arch)) for entry in entries) == [
        *(("cubin", arch) for arch in ("sm_100f", "sm_80", "sm_86")),
        *(("ptx", arch) for arch in ("sm_100f", "sm_80")),
    ]
    assert {entry.payload.compression for entry in entries if entry.kind == "ptx"} == {compression}
    assert any(entry.start_in_group for entry in entries) == name.startswith("concat")
    assert 16 + sum(entry.stored_size for entry in entries) == path.stat().st_size


@pytest.mark.parametrize("name", ["a.o", "a.cubin", "libboth.so"])
def test_sections_and_symbols_are_those_that_readelf_lists(built, name):
    listing = subprocess.run(["readelf", "-SsW", built(name)], capture_output=True, text=True, check=True).stdout
    elf = Elf(built(name).read_bytes(), name)
    sections = re.findall(r"^ +\[ *\d+\] (\S+) +\S+ +[0-9a-f]{16} [0-9a-f]+ ([0-9a-f]+)", listing, re.M)
    assert [(elf.name_of(s), s.size) for s in list(elf.sections)[1:]] == [
        (name, int(size, 16)) for name, size in sections
    ]
    functions = re.findall(r" FUNC .* (\S+)$", listing.partition("'.symtab'")[2], re.M)
    assert [symbol.name for symbol in elf.iter_symbols() if symbol.type == 2] == functions != []


def test_an_object_may_have_more_sections_than_16_bits_count(tmp_path):
    source = "".join(f'.section .text.f{n},"ax"\n.type f{n},@function\nf{n}: .byte 0\n' for n in range(66_000))
    subprocess.run(["as", "-o", tmp_path / "many.o"], input=source, text=True, check=True)
    elf = Elf((tmp_path / "many.o").read_bytes(), "many.o")
    last = next(symbol for symbol in elf.iter_symbols() if symbol.name == "f65999")
    assert elf.name_of(elf.sections[last.section]) == ".text.f65999"


@pytest.mark.parametrize(
    ("name", "arch", "virtual"),
    [("a.cubin", "sm_90", 90), ("b_specific.cubin", "sm_90a", 90), ("b_family.cubin", "sm_100f", 100)],
)
def test_a_bare_cubin_knows_its_architecture_and_its_toolkit(built, name, arch, virtual):
    cubin = Cubin(built(name).read_bytes())
    release = re.search(r"release (\d+)\.(\d+)", tool("nvcc", "--version"))
    assert (str(cubin.arch), cubin.origin) == (arch, Origin(virtual, (int(release[1]), int(release[2]))))


@pytest.mark.parametrize("name", ["a.cubin", "rdc.cubin"])
def test_kernels_have_what_their_source_declares(built, name):
    kernels = {kernel.title: kernel for kernel in Cubin(built(name).read_bytes()).kernels}
    assert {title: (k.shared_bytes, k.barriers, k.launch_bound) for title, k in kernels.items()} == {
        "scale<float>": (400, 1, None),
        "scale<double>": (800, 1, None),
        "plain": (0, 0, 128),
        "hidden": (0, 0, None),
    }
    assert [(p.offset, p.size) for p in kernels["scale<double>"].params] == [(0, 8), (8, 8), (16, 4)]


def test_a_digest_changes_with_a_callee_in_its_own_section_and_only_then(built):
    before, after = (Cubin(built(name).read_bytes()) for name in ("rdc.cubin", "rdc_triple.cubin"))
    pairs = zip(before.kernels, before.code_digests, after.code_digests, strict=True)
    assert [kernel.name for kernel, old, new in pairs if old != new] == ["plain"]


@pytest.mark.parametrize(
    ("symbol", "title"),
    [
        ("f", "f"),
        ("_Z1kPFviE", "k"),
        ("_ZN5image6invertIfEEvPT_", "image::invert<float>"),
        ("_ZN36_GLOBAL__N__3e51177a_4_a_cu_2f1254c84anonEPi", "anon"),
        ("_Z4gemvILi2EENSt9enable_ifIXgtT_Li1EEvE4typeEv", "gemv<2>"),
        ("_Z5applyIZ4mainEUliE_EvT_", "apply<main::'lambda'(int)>"),
        ("_Zbroken(", "_Zbroken"),
    ],
)
def test_the_quick_way_to_a_title_agrees_with_the_full_parser(symbol, title):
    assert kernel_names(symbol) == (symbol, parse_name(symbol).base, title)


PTX = """\
// .version 1.0, in a comment
.version 8.0
.target sm_80, debug
.address_size 64
.entry later(.param .u32 n);
// .entry remark() {
.visible .entry first(.param .u8 first_param_0, .param .align 8 .b8 first_param_1[16]) .maxntid 64, 1, 1
{ { .reg .b32 t;
} // }
ret; }
.global .u32 between; .weak .entry later(.param .u32 n) { ret; }
"""


def test_an_outline_has_the_entries_of_a_full_parse():
    def shape(module):
        return [(e.symbol, [(p.size, p.align) for p in e.parameters], e.directives) for e in module.entries]

    assert shape(parse_outline(PTX, "x.ptx")) == shape(parse_ptx(PTX))
    assert [entry.symbol for entry in parse_outline(PTX, "x.ptx").entries] == ["first", "later"]


@pytest.mark.parametrize("wanted", ["first", "later"])
def test_cutting_out_entries_leaves_the_rest_of_the_module(wanted):
    module = parse_ptx(keep_entries(PTX, wanted.__eq__))
    assert [entry.symbol for entry in module.entries] == [wanted]
    assert [variable.name for variable in module.variables] == ["between"]
