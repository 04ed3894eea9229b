"""Folders that `nvcc --keep` left."""

import os
import shutil
import subprocess

import pytest
from support import NVCC, cuinspect, tool

import inspector
from inspector.errors import InputError
from inspector.toolchain.built import kept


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
    with pytest.raises(InputError, match=r"contains 2 compiles. Name one of them: .*a\.cpp4\.ii, .*b\.cpp1\.ii"):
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


def test_a_kept_relocatable_build_leaves_the_verdict_to_the_linker(tmp_path):
    (tmp_path / "k.cu").write_text(
        "__device__ void f();\n__global__ void k() { f(); }\nint main() { k<<<1, 512>>>(); }\n"
    )
    (tmp_path / "kept").mkdir()
    tool("nvcc", "-dc", "--keep", "--keep-dir", "kept", "k.cu", cwd=tmp_path)
    assert [launch.verdict for launch in inspector.inspect(tmp_path / "kept").launches] == ["unknown"]


def test_the_headers_of_a_toolkit_that_was_named_by_a_relative_path_are_not_the_users(tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k() {}\n")
    nvcc = os.path.relpath(NVCC, tmp_path)
    subprocess.run([nvcc, "--keep", "-c", "k.cu"], cwd=tmp_path, check=True)
    assert [file.name for file in inspector.inspect(tmp_path).files] == ["k.cu"]
