"""Files as other tools leave them: Windows linkers, clang, cuobjdump and CuPy."""

import hashlib
import re
import subprocess

import pytest
from support import CASES, tool

import inspector
from inspector.analysis.binary.loading import judge
from inspector.analysis.binary.sizes import by_label
from inspector.errors import FormatError
from inspector.lift.functions import lift_function
from inspector.model.architecture import Arch
from inspector.model.capture import Depth

BUILT = CASES / "built"


@pytest.fixture
def windows_file(tmp_path):
    def path_of(name):
        commands = {
            "big.obj": ["objcopy", "-O", "pe-bigobj-x86-64", BUILT / "twice.obj", name],
            "twice.exe": ["ld", "-m", "i386pep", "-e", "0", BUILT / "twice.obj", "-o", name],
            "twice.lib": ["ar", "rcs", name, BUILT / "twice.obj"],
        }
        if name not in commands:
            return BUILT / name
        subprocess.run(commands[name], cwd=tmp_path, check=True)
        return tmp_path / name

    return path_of


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("twice.dll", "Windows DLL"),
        ("twice.exe", "Windows executable"),
        ("twice.obj", "Windows object"),
        ("big.obj", "Windows object"),
        ("twice.lib", "static archive"),
    ],
)
def test_a_windows_file_gives_its_kernel_and_all_its_bytes(windows_file, read, name, kind):
    path = windows_file(name)
    inspection = read(path)
    registers = int(re.search(r"REG:(\d+)", (BUILT / "twice.sass").read_text())[1])
    assert (inspection.binary.format, inspection.notes) == (kind, ())
    assert [(kernel.title, kernel.registers) for kernel in inspection.kernels] == [("twice", registers)]
    labels = dict(by_label(inspection))
    assert sum(labels.values()) == path.stat().st_size
    assert labels["host code"] >= 48 and labels["host data"] >= 1000


@pytest.mark.parametrize("name", ["twice.obj", "big.obj"])
def test_a_stub_with_microsofts_name_is_joined_to_its_kernel(windows_file, read, name):
    (kernel,) = read(windows_file(name)).binary.host.kernels
    assert (kernel.symbol, kernel.stub) == ("_Z5twicePfi", "?__device_stub__Z5twicePfi@@YAXPEAMH@Z")


def test_a_dll_that_was_cut_short_is_not_said_to_hold_no_code(tmp_path):
    (tmp_path / "cut.dll").write_bytes((BUILT / "twice.dll").read_bytes()[:1100])
    with pytest.raises(FormatError, match=r"cut\.dll: offset 0x\w+: expected"):
        inspector.inspect(tmp_path / "cut.dll")


def test_clangs_stubs_are_joined_to_their_kernels(read):
    host = read(BUILT / "by_clang.o").binary.host
    assert {kernel.title: kernel.stub for kernel in host.kernels} == {
        "twice": "_Z20__device_stub__twicePf",
        "fill<float>": "_Z19__device_stub__fillIfEvPT_",
        "plain": "__device_stub__plain",
    }
    assert host.registrations == 1


@pytest.mark.parametrize("algorithm", ["md5", "sha1"])
def test_a_cubin_from_cupys_cache_is_the_cubin(built, read, tmp_path, algorithm):
    cubin = built("a.cubin").read_bytes()
    digest = hashlib.new(algorithm, cubin).hexdigest().encode()
    (tmp_path / "0f3a.cubin").write_bytes(digest + cubin)
    cached = read(tmp_path / "0f3a.cubin")
    assert cached.targets == read(built("a.cubin")).targets
    assert by_label(cached) == [("cubins", len(cubin)), ("CuPy's digest", len(digest))]


@pytest.mark.parametrize("saved", [b"%s", b"\xef\xbb\xbf%s", b"$ cuobjdump -ptx a.out\n%s"])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_saved_dump_of_ptx_gives_its_kernel(read, tmp_path, saved, line_end):
    (tmp_path / "dump.txt").write_bytes((saved % (BUILT / "saved_dump.ptx").read_bytes()).replace(b"\n", line_end))
    inspection = read(tmp_path / "dump.txt")
    assert [(image.kind, image.version) for image in inspection.images] == [("cubin", "1.8"), ("ptx", "9.4")]
    assert [len(entry.instructions) for entry in inspection.targets[0].ptx.entries] == [9]


@pytest.mark.parametrize("name", ["partial", "libboth.a", "concat.fatbin"])
def test_a_dump_of_many_images_is_judged_as_the_file_itself(built, read, tmp_path, name):
    (tmp_path / "dump").write_text(tool("cuobjdump", "-ptx", built(name)))
    dumped, whole = read(tmp_path / "dump"), read(built(name))
    assert [(i.kind, i.arch, i.fatbin) for i in dumped.images] == [(i.kind, i.arch, i.fatbin) for i in whole.images]
    gpus = [Arch(number) for number in (75, 86, 90, 120)]
    assert [o.load.verdict for o in judge(dumped, gpus)] == [o.load.verdict for o in judge(whole, gpus)]


def test_a_dump_of_sass_has_the_cubins_code_and_loop(read):
    (dumped,), (whole,) = (read(BUILT / name, Depth.SASS).targets for name in ("twice.sass", "twice.dll"))
    figures = [(k.registers, k.code_bytes, k.parameter_bytes) for k in (*dumped.kernels, *whole.kernels)]
    assert figures[0] == figures[1]
    ours, theirs = ([re.sub(r"`\(.*\)", "", str(i)) for i in t.sass[0].instructions] for t in (dumped, whole))
    assert ours == theirs
    assert len(lift_function(dumped.sass[0]).loops) == 1


def test_a_lone_cubins_sass_claims_no_registers_or_parameters(read, tmp_path):
    text = (BUILT / "twice.sass").read_text()
    (tmp_path / "k.sass").write_text(text[text.index("\tcode for") : text.index("Fatbin ptx")])
    (kernel,) = read(tmp_path / "k.sass").kernels
    assert (kernel.title, kernel.registers, kernel.has_params) == ("twice", None, False)


@pytest.mark.parametrize("symbol", [",twice", "twice,again"])
def test_a_dumped_function_keeps_its_code_under_any_name(read, tmp_path, symbol):
    (tmp_path / "k.sass").write_text((BUILT / "twice.sass").read_text().replace("_Z5twicePfi", symbol))
    (renamed,), (plain,) = (
        read(path, Depth.SASS).targets[0].sass for path in (tmp_path / "k.sass", BUILT / "twice.sass")
    )
    assert (renamed.symbol, len(renamed.instructions)) == (symbol, len(plain.instructions))
