"""Wheels, zip files and the folders of installed packages, and two of them compared by size."""

import json
import struct
import tempfile
import zipfile

import pytest
from support import CASES, cuinspect

import inspector
from inspector.analysis.binary.loading import judge
from inspector.analysis.binary.packages import iter_library_notes
from inspector.analysis.binary.size_changes import compare_sizes
from inspector.analysis.binary.sizes import by_label
from inspector.api.inputs import inputs_under
from inspector.errors import InputError
from inspector.model.architecture import Arch
from inspector.render.terminal import to_terminal
from inspector.render.views.binary.runs_on import outcome_blocks
from inspector.render.views.binary.size_changes import size_changes_view
from inspector.render.views.choice import view_blocks
from inspector.toolchain.built import packages


def write_zip(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as zipped:
        for name, data in members.items():
            zipped.writestr(name, data)
    return path


@pytest.fixture
def members(built):
    """`liba` has four kernels for sm_80 and sm_90, with PTX. `libb` has one, for sm_80 alone."""
    return {
        "pkg/__init__.py": b"",
        "pkg/liba.so.1": built("a.o").read_bytes(),
        "pkg/libb.so": built("b_cubin_only.o").read_bytes(),
        "pkg/host.so": built("host.o").read_bytes(),
        "pkg/script.so": b"INPUT(liba.so.1)",
        "pkg/example.cu": b"// an example",
        "pkg-1.0.dist-info/WHEEL": b"Wheel-Version: 1.0\n",
    }


@pytest.fixture
def wheel(members, tmp_path):
    return write_zip(tmp_path / "pkg-1.0.whl", members)


def test_one_answer_covers_a_wheel_and_names_the_library_that_differs(wheel, members, read):
    inspection = read(wheel)
    assert (inspection.binary.format, len(inspection.kernels), inspection.notes) == ("wheel", 5, ())
    assert sum(size for _, size in by_label(inspection)) == sum(map(len, members.values()))
    assert "not all built for the same GPUs: libb.so differs" in to_terminal(view_blocks("summary", inspection))
    (outcome,) = judge(inspection, [Arch(90)])
    verdicts = {name: load.verdict for name, load in outcome.libraries}
    assert (outcome.load.verdict, verdicts) == ("no_image", {"pkg/liba.so.1": "native", "pkg/libb.so": "no_image"})
    text = to_terminal(outcome_blocks(inspection, [outcome], None))
    assert text.startswith("On sm_90, 4 of 5 kernels (80%) can be loaded. The other has no image.")
    assert "cannot be loaded on sm_90: second" in text
    assert "pkg/libb.so" in text and "liba" not in text


def test_an_installed_package_is_its_wheel_and_a_link_counts_once(wheel, read, tmp_path):
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    folder = tmp_path / "site" / "pkg"
    (folder / "liba.so").symlink_to("liba.so.1")
    assert read(folder).targets == read(wheel).targets
    assert {place.library for place in read(folder).binary.places} == {"liba.so.1", "libb.so"}
    assert inputs_under(folder) == [folder]


def test_a_project_with_a_library_built_in_it_is_still_a_folder_of_sources(wheel, tmp_path):
    zipfile.ZipFile(wheel).extractall(tmp_path, ["pkg/libb.so", "pkg/example.cu"])
    assert inputs_under(tmp_path / "pkg") == [tmp_path / "pkg" / "example.cu"]


def test_a_members_path_is_only_a_name(built, read, tmp_path, monkeypatch):
    (scratch := tmp_path / "deep" / "scratch").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    names = ["../../escaped.so", str(tmp_path / "absolute.so")]
    path = write_zip(tmp_path / "odd.zip", dict.fromkeys(names, built("b.o").read_bytes()))
    assert [place.library for place in read(path).binary.places] == names
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [path]


def test_a_member_past_the_ratio_or_the_size_is_refused_before_it_is_unpacked(wheel, tmp_path, monkeypatch):
    monkeypatch.delattr(packages.shutil, "copyfileobj")
    bomb = write_zip(tmp_path / "bomb.whl", {"libx.so": b"\x7fELF\2\1" + bytes(17 << 20)})
    with pytest.raises(InputError, match=r"libx\.so in bomb\.whl would unpack .* limit is 200 to 1"):
        inspector.inspect(bomb)
    monkeypatch.setattr(packages, "LARGEST_MEMBER", 1000)
    with pytest.raises(InputError, match=r"pkg/liba\.so\.1 in pkg-1\.0\.whl would unpack to [\d,]+ bytes"):
        inspector.inspect(wheel)


def test_a_member_that_understates_its_size_is_damage(built, tmp_path):
    data = bytearray(write_zip(tmp_path / "a.zip", {"b.o": built("b.o").read_bytes()}).read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, 100)
    (tmp_path / "a.zip").write_bytes(data)
    with pytest.raises(InputError, match="damaged or incomplete zip file: Bad CRC"):
        inspector.inspect(tmp_path / "a.zip")


def test_a_broken_download_and_another_method_name_their_cause(wheel, members, tmp_path):
    wheel.write_bytes(wheel.read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged or incomplete zip file"):
        inspector.inspect(wheel)
    with pytest.raises(InputError, match="deflate"):
        inspector.inspect(write_zip(tmp_path / "b.zip", members, zipfile.ZIP_BZIP2))


def test_one_damaged_library_does_not_hide_the_others(members, read, tmp_path):
    inspection = read(write_zip(tmp_path / "a.zip", {**members, "pkg/cut.so": members["pkg/libb.so"][:200]}))
    assert len(inspection.kernels) == 5
    assert "Damaged: pkg/cut.so: offset" in str(inspection.notes[0])
    assert dict(by_label(inspection))["damaged"] == 200


def test_sizes_say_which_file_architecture_and_family_grew(built, read, members, tmp_path):
    old = {"pkg/libk.so.1": built("b.o").read_bytes(), "pkg/data": b"x" * 10}
    new = {"pkg/libk.so.2": built("libboth.a").read_bytes(), "pkg/data": b"x" * 10}
    paths = write_zip(tmp_path / "old.whl", old), write_zip(tmp_path / "new.whl", new)
    comparison = compare_sizes(*map(read, paths))
    grown = built("libboth.a").stat().st_size - built("b.o").stat().st_size
    assert comparison.size.growth == paths[1].stat().st_size - paths[0].stat().st_size
    assert [(file.old_name, file.name, file.growth) for file in comparison.files] == [
        ("pkg/libk.so.1", "pkg/libk.so.2", grown)
    ]
    assert sum(change.growth for change in comparison.contents) == grown
    families = {family.name: (family.old_kernels, family.new_kernels) for family in comparison.families}
    assert families == {"scale": (0, 2), "plain": (0, 1), "hidden": (0, 1)}
    assert "Added: cubins for sm_90; PTX for sm_90." in to_terminal(size_changes_view(comparison))


def test_a_diff_of_two_wheels_names_the_library_that_differs(built, read, wheel, members, tmp_path):
    new = write_zip(tmp_path / "new.whl", {**members, "pkg/libb.so": built("b.o").read_bytes()})
    (note,) = iter_library_notes(read(wheel), read(new))
    assert note.reason == "Machine code or architectures differ in pkg/libb.so."


def test_the_command_compares_sizes_and_says_when_they_are_equal(tmp_path):
    old, new = CASES / "built" / "twice.obj", CASES / "built" / "twice.dll"
    result = cuinspect("diff", old, new, "--sizes", "--json", "-o", tmp_path / "sizes.html")
    document = json.loads(result.stdout)
    assert (result.returncode, document["size"]["change"]) == (1, new.stat().st_size - old.stat().st_size)
    assert (document["kernels"], [row["change"] for row in document["architectures"]]) == ([], [0, 0])
    assert "twice.dll is" in (tmp_path / "sizes.html").read_text()
    same = cuinspect("diff", old, old, "--sizes")
    assert (same.returncode, "have the same sizes" in same.stdout) == (0, True)
