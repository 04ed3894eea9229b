"""Truncated and corrupt files."""

import contextlib
import re
import struct
import subprocess

import cramjam
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import cuinspect

import inspector
from inspector.analysis.binary.loading import judge
from inspector.analysis.binary.sizes import by_label
from inspector.errors import FormatError, InputError, InspectorError
from inspector.formats.binary.reader import LARGEST_READ
from inspector.render.terminal import to_terminal
from inspector.render.views.choice import view_blocks
from inspector.toolchain.built.binaries import LARGEST_FILE

FIRST_ENTRY, HEADER_SIZE, PACKED_SIZE, UNPACKED_SIZE = 16, 4, 16, 56


def entry_offsets(data):
    offsets, offset = [], FIRST_ENTRY
    while offset < len(data):
        offsets.append(offset)
        offset += sum(struct.unpack_from("<IQ", data, offset + HEADER_SIZE))
    return offsets


def payload_of(data, entry):
    return entry + struct.unpack_from("<I", data, entry + HEADER_SIZE)[0]


@pytest.fixture
def fatbin(built):
    return bytearray(built("zstd.fatbin").read_bytes())


@pytest.fixture
def saved(tmp_path):
    def save(data, name="bad.fatbin"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


def test_one_bad_image_does_not_hide_the_good_ones(fatbin, saved, read):
    payload = payload_of(fatbin, entry_offsets(fatbin)[1])
    fatbin[payload : payload + 8] = b"nonsense"
    inspection = read(saved(fatbin))
    assert [len(image.kernels) for image in inspection.images] == [1, 0, 1, 1, 1]
    result = cuinspect("show", saved(fatbin), "--view", "fatbin")
    assert f"bad.fatbin: offset {payload:#x}: expected zstd data" in result.stderr
    assert (result.returncode, result.stdout.count("damaged")) == (1, 1)


def test_one_bad_header_does_not_hide_the_images_behind_it(fatbin, saved, read):
    offsets = entry_offsets(fatbin)
    struct.pack_into("<Q", fatbin, offsets[1] + 8, 1 << 60)
    inspection = read(saved(fatbin))
    assert [len(image.kernels) for image in inspection.images] == [1, 1, 1, 1]
    assert dict(inspection.binary.overhead) == {"fatbin headers": 16, "damaged": offsets[2] - offsets[1]}
    assert f"offset {offsets[1]:#x}" in str(inspection.notes[0])


def test_one_bad_fatbin_does_not_hide_the_next(fatbin, saved, read):
    inspection = read(saved(fatbin + b"junk" + fatbin[4:] + bytes(24) + fatbin))
    assert len(inspection.images) == 10
    assert dict(inspection.binary.overhead) == {"fatbin headers": 32, "damaged": len(fatbin) + 24}


def test_a_truncated_file_shows_what_it_has_and_fails(fatbin, saved):
    last = entry_offsets(fatbin)[-1]
    result = cuinspect("show", saved(fatbin[:-10]), "--view", "fatbin")
    assert (result.returncode, "4 images" in result.stdout) == (2, True)
    size = len(fatbin) - last
    assert f"bad.fatbin: offset {last:#x}: expected {size:,} bytes of entry, but {size - 10:,} remain" in result.stderr


def test_no_gpu_is_said_to_lack_an_image_that_may_be_the_lost_one(fatbin, saved, read):
    assert {outcome.load.verdict for outcome in judge(read(saved(fatbin[:-10])))} <= {"native", "jit", None}


@pytest.mark.parametrize("name", ["a.cubin", "a.o", "program", "libboth.a", "zstd.fatbin"])
@pytest.mark.parametrize("length", [10, 100])
def test_a_stump_gives_its_name_an_offset_and_what_was_expected(built, saved, name, length):
    with pytest.raises(FormatError, match=rf"^{name}: offset 0x[0-9a-f]+: expected [\d,]+ bytes of .* remain"):
        inspector.inspect(saved(built(name).read_bytes()[:length], name))


@pytest.mark.parametrize(("name", "data"), [("x.cubin", b""), ("x.so", b"INPUT(y)"), ("x.exe", b"MZ\0\0")])
def test_a_file_of_no_known_kind_is_refused(saved, name, data):
    with pytest.raises(FormatError, match=f"{name}: offset 0x0: expected the start of an ELF file"):
        inspector.inspect(saved(data, name))


def test_a_declared_size_is_refused_before_anything_is_allocated(fatbin, saved, read):
    struct.pack_into("<Q", fatbin, FIRST_ENTRY + UNPACKED_SIZE, LARGEST_READ + 1)
    assert "expected at most 1,024 MiB of image" in read(saved(fatbin)).images[0].damage


def test_a_frame_cannot_unpack_to_more_than_its_entry_declares(fatbin, saved, read):
    bomb = bytes(cramjam.zstd.compress(bytes(8 << 20)))
    payload = payload_of(fatbin, FIRST_ENTRY)
    fatbin[payload : payload + len(bomb)] = bomb
    struct.pack_into("<I", fatbin, FIRST_ENTRY + PACKED_SIZE, len(bomb))
    assert "zstd data that unpacks to the declared" in read(saved(fatbin)).images[0].damage


def test_a_file_past_the_limit_is_refused(saved):
    path = saved(b"\x7fELF", "huge.so")
    subprocess.run(["truncate", "-s", str(LARGEST_FILE + 1), path], check=True)
    with pytest.raises(InputError, match="the limit is 64 GiB"):
        inspector.inspect(path)
    path.unlink()


def test_a_thin_archive_names_a_member_that_is_gone(built, saved, read):
    saved(built("a.o").read_bytes(), "a.o")
    inspection = read(saved(built("libthin.a").read_bytes(), "libthin.a"))
    assert len(inspection.images) == 3
    assert re.search(r"host\.o: there is no such file", str(inspection.notes[0]))


# Headers lie at the start, and an ELF file's tables at the end.
PLACES = st.one_of(st.integers(0, 600), st.integers(-2400, -1), st.integers(0, 1 << 20))
VALUES = st.one_of(st.binary(min_size=1, max_size=4), st.sampled_from([bytes(8), b"\xff" * 2, b"\xff" * 8]))


@pytest.mark.parametrize("name", ["rdc.cubin", "raw.fatbin", "lz4.fatbin", "concat.fatbin", "b.o", "libboth.a"])
@settings(max_examples=150, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(edits=st.lists(st.tuples(PLACES, VALUES), max_size=6), cut=st.none() | st.integers(0, 1 << 20))
def test_damage_anywhere_gives_a_result_that_adds_up_or_our_own_error(built, saved, read, name, edits, cut):
    data = bytearray(built(name).read_bytes())
    for place, value in edits:
        data[place % len(data) : place % len(data) + len(value)] = value
    with contextlib.suppress(InspectorError):
        inspection = read(saved(data if cut is None else data[: cut % len(data)], name), everywhere=True)
        labelled = [*(image.stored_size for image in inspection.images), *dict(inspection.binary.overhead).values()]
        assert sum(labelled) == inspection.binary.device_bytes
        assert sum(size for _, size in by_label(inspection)) == inspection.binary.size
        for view in ("summary", "fatbin", "params", "ptx", "elf", "stub"):
            to_terminal(view_blocks(view, inspection))
