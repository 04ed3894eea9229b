"""The parsers on trimmed output of samples 05 and 12 from CUDA 12.0 and 13.0 (sm_90a)."""

import pytest
from support import CASES

from inspector.formats.binary.cubin import Cubin
from inspector.formats.binary.fatbin import iter_entries, parse_listing
from inspector.formats.binary.reader import Reader
from inspector.formats.binary.unpacking import Unpacker
from inspector.formats.nvcc.device_front_end import parse_front_end
from inspector.formats.nvcc.diagnostics import parse_diagnostics
from inspector.formats.nvcc.preprocessed import host_rows
from inspector.formats.nvcc.stub import parse_stub_file
from inspector.formats.ptx.module import parse_ptx
from inspector.model.source import Location

ENTRIES = {"_Z5applyI7AtLeastEvPfT_", "_Z5applyIZ3runPfffEUlfE_EvS0_T_"}
SAMPLE = "12_functors_and_lambdas.cu"


@pytest.fixture(params=["12.0", "13.0"])
def kept(request):
    return CASES / "toolkits" / request.param


def test_ptx_with_its_inline_chains(kept):
    module = parse_ptx((kept / "lambdas.ptx").read_text())
    assert (module.version, str(module.arch)) == ({"12.0": "8.0", "13.0": "9.0"}[kept.name], "sm_90a")
    assert {entry.symbol for entry in module.entries} == ENTRIES
    (fma,) = (i for entry in module.entries for i in entry.instructions if i.opcode.startswith("fma"))
    assert [frame.at for frame in fma.origin] == [Location(SAMPLE, 17), Location(SAMPLE, 11)]


def test_both_elf_abis_and_both_compressions(kept):
    reader = Reader((kept / "lambdas.fatbin").read_bytes(), "fatbin")
    elf, ptx = iter_entries(reader)
    assert ptx.payload.compression == {"12.0": "lz4", "13.0": "zstd"}[kept.name]
    assert b".target sm_90a" in bytes(Unpacker().read(reader, ptx))
    data = bytes(Unpacker().read(reader, elf))
    assert data[8] == {"12.0": 7, "13.0": 8}[kept.name]
    cubin = Cubin(data)
    assert str(cubin.arch) == "sm_90a"
    layouts = {kernel.symbol: [(p.offset, p.size) for p in kernel.params] for kernel in cubin.kernels}
    assert [layouts[symbol] for symbol in sorted(ENTRIES)] == [[(0, 8), (8, 4)], [(0, 8), (8, 8)]]
    assert {kernel.param_base for kernel in cubin.kernels} == {0x210}


def test_stubs_are_joined_to_their_entries(kept):
    stubs = parse_stub_file("stub", (kept / "lambdas.stub.c").read_text(), None, frozenset()).stubs
    offsets = {stub.symbol: tuple(slot.offset for slot in stub.slots) for stub in stubs}
    assert offsets == dict.fromkeys(ENTRIES, (0, 8))
    assert all("__wrapper__device_stub_apply" in stub.callers for stub in stubs)


def test_the_front_ends_output(kept):
    functions = parse_front_end((kept / "lambdas.cudafe1.gpu").read_text())
    assert {symbol for symbol, entity in functions.items() if entity.is_kernel} == ENTRIES
    assert functions["_ZNK7AtLeastclEf"].at.line == 6
    rows = host_rows((kept / "lambdas.cudafe1.cpp").read_text())
    assert rows[Location(SAMPLE, 15)].startswith("(__cudaPushCallConfiguration(1, 32))")
    assert "fmaxf" not in rows[Location(SAMPLE, 6)]


def test_diagnostics(kept):
    (error,) = (d for d in parse_diagnostics((kept / "wrong_side.log").read_text(), "nvcc") if d.severity == "error")
    assert error.at == Location("05_wrong_side.cu", 7)
    assert error.message.startswith("calling a __device__ function")


def test_cuobjdumps_listing_gives_its_entries():
    entries = parse_listing((CASES / "toolkits" / "13.4" / "both_sides.listing").read_text())
    assert [(e.kind, str(e.arch), e.is_compressed) for e in entries] == [
        ("elf", "sm_75", False),
        ("ptx", "sm_75", True),
    ]
