"""PTX and cubins that are as rich as a source: assembled, and beside the sources that their line tables name."""

import os
import re
import subprocess

import pytest
from support import CASES, NVCC, tool

from inspector.analysis.binary.loading import judge
from inspector.analysis.binary.named_sources import PythonSource
from inspector.analysis.device.loops.finder import LoopFinder
from inspector.analysis.launch.parameters import kernel_parameters
from inspector.formats.ptx.kernels import ptx_kernels
from inspector.formats.ptx.module import parse_ptx
from inspector.lift.functions import lift_function
from inspector.model.architecture import Arch
from inspector.model.capture import Depth
from inspector.model.program import Kernel, Param
from inspector.model.source import Location
from inspector.render.terminal import to_terminal
from inspector.render.views.choice import view_blocks

PYTHON = "@jit\ndef twice(p):\n    i = thread()\n    p[i] *= 2  # a secret\n"
PTX = """\
.version 8.0
.target sm_80
.address_size 64
.visible .entry twice(.param .u64 p)
{
.reg .b32 %r<3>;
.reg .b64 %rd<4>;
.loc 1 2 0
ld.param.u64 %rd1, [p];
.loc 1 3 0
mov.u32 %r1, %tid.x;
.loc 1 4 0
mul.wide.u32 %rd2, %r1, 4;
add.s64 %rd3, %rd1, %rd2;
ld.global.u32 %r2, [%rd3];
shl.b32 %r2, %r2, 1;
st.global.u32 [%rd3], %r2;
ret;
}
.file 1 "SOURCE"
"""


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """A PTX file in `build` whose line table names a path. The working folder is `work`."""
    for name in ("build", "work", "elsewhere"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")

    def save(recorded="k.py", source_at=None, text=PTX):
        if source_at:
            (tmp_path / source_at).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / source_at).write_text(PYTHON)
        escaped = recorded.replace("ROOT", str(tmp_path)).replace("\\", "\\\\")
        (tmp_path / "build" / "k.ptx").write_text(text.replace("SOURCE", escaped))
        return tmp_path / "build" / "k.ptx"

    return save


def test_a_ptx_file_gets_ptxass_registers_and_spills_and_stays_ptx_for_a_driver(read, tmp_path):
    source = "__global__ void __launch_bounds__(1024, 2) k(float *p) { float a[48];\n" + "".join(
        f"a[{n}] = ((volatile float *)p)[{n}];" for n in range(48)
    )
    (tmp_path / "k.cu").write_text(
        source + "".join(f"((volatile float *)p)[{n}] = a[{47 - n}];" for n in range(48)) + "}"
    )
    tool("nvcc", "-ptx", "-arch=sm_80", "k.cu", cwd=tmp_path)
    argv = [NVCC.with_name("ptxas"), "-v", "-arch=sm_80", "k.ptx"]
    said = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    inspection = read(tmp_path / "k.ptx", Depth.FIGURES, assembles=True)
    (kernel,) = inspection.kernels
    assert f"Used {kernel.registers} registers" in said
    assert f" {kernel.spill_stores} bytes spill stores" in said and kernel.spill_stores
    version = re.search(r"V([\d.]+)", tool("ptxas", "--version"))[1]
    for view, words in (("resources", "Spill stores"), ("occupancy", "Resident blocks")):
        text = to_terminal(view_blocks(view, inspection))
        assert f"ptxas {version}" in text and words in text
    assert judge(inspection, [Arch(80)])[0].load.verdict == "jit"


def test_a_chooses_the_gpu_that_ptx_is_assembled_for(saved, read):
    inspection = read(saved(), Depth.FIGURES, ["75", "90"], assembles=True)
    assert [(str(target.arch), target.has_cubin) for target in inspection.targets] == [("sm_90", True)]
    assert "cannot assemble k.ptx for sm_75" in str(inspection.notes[0])


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [("shl.b32", "shl.b33", "k.ptx, line 16"), ("sm_80", "sm_35", "Choose another with -a")],
)
def test_what_ptxas_refuses_is_still_shown(saved, read, old, new, said):
    inspection = read(saved(text=PTX.replace(old, new)), Depth.SASS, assembles=True)
    assert (inspection.kernels[0].registers, inspection.binary.assembler) == (None, None)
    assert said in str(inspection.notes[0])
    assert ".entry twice" in to_terminal(view_blocks("ptx", inspection))


def test_ptx_that_calls_another_file_and_a_saved_dump_are_assembled_too(saved, read):
    calling = PTX.replace(".visible", ".extern .func other();\n.visible").replace("ret;", "call other, ();\nret;")
    assert read(saved(text=calling), Depth.FIGURES, assembles=True).targets[0].is_relocatable
    assert read(CASES / "built" / "saved_dump.ptx", Depth.FIGURES, assembles=True).kernels[0].registers


@pytest.mark.parametrize(
    ("recorded", "source_at", "name"),
    [
        ("ROOT/build/k.py", "build/k.py", "k.py"),
        ("ROOT/work/src/k.py", "work/src/k.py", "src/k.py"),
        ("src/k.py", "work/src/k.py", "src/k.py"),
        ("/another/machine/src/k.py", "work/src/k.py", "src/k.py"),
        ("C:\\Users\\Zoë\\k.py", "build/k.py", "k.py"),
    ],
)
def test_a_source_is_found_under_the_files_folder_or_the_working_one(saved, read, recorded, source_at, name):
    inspection = read(saved(recorded, source_at), source_dirs=())
    (file,) = inspection.files
    assert (file.name, [line.side for line in file.lines]) == (name, ["neither", "device", "device", "device"])
    assert inspection.kernels[0].at == Location(name, 2)
    assert any("is assumed to be the source" in note.reason for note in inspection.notes) == recorded.startswith(
        ("/", "C:")
    )


@pytest.mark.parametrize(
    ("recorded", "source_at"),
    [
        ("ROOT/elsewhere/k.py", "elsewhere/k.py"),
        ("../elsewhere/k.py", "elsewhere/k.py"),
        ("ROOT/build/../elsewhere/k.py", "elsewhere/k.py"),
        ("link.py", "elsewhere/k.py"),
        ("ROOT/build2/k.py", "build2/k.py"),
        (".ssh/k.py", "work/.ssh/k.py"),
        ("id_rsa", "work/id_rsa"),
    ],
)
def test_nothing_else_is_read(saved, read, tmp_path, recorded, source_at):
    (tmp_path / "build" / "link.py").symlink_to(tmp_path / "elsewhere" / "k.py")
    inspection = read(saved(recorded, source_at), source_dirs=())
    assert inspection.files == ()
    assert "--source-dir" in str(inspection.notes[0])


def test_a_source_that_is_newer_than_its_code_is_shown_only_if_its_folder_is_named(saved, read, tmp_path):
    path = saved("k.py", "build/k.py")
    os.utime(path, (0, 0))
    inspection = read(path, source_dirs=())
    assert (inspection.files, "newer than k.ptx" in str(inspection.notes[0])) == ((), True)
    assert read(path, source_dirs=(tmp_path / "build",)).files


@pytest.mark.parametrize(("line", "added"), [(0, "int x;\n"), (2, "// why\n")])
def test_a_source_whose_lines_have_moved_is_not_shown_whatever_its_date(read, tmp_path, line, added):
    lines = ["__global__ void k(int *p) {\n", "    p[0] = 1;\n", "    p[1] = 2;\n", "}\n"]
    (tmp_path / "k.cu").write_text("".join(lines))
    tool("nvcc", "-ptx", "-lineinfo", "k.cu", cwd=tmp_path)
    assert read(tmp_path / "k.ptx", source_dirs=(tmp_path,)).files
    (tmp_path / "k.cu").write_text("".join([*lines[:line], added, *lines[line:]]))
    inspection = read(tmp_path / "k.ptx", source_dirs=(tmp_path,))
    assert (inspection.files, "not the source that was compiled" in str(*inspection.notes)) == ((), True)


def test_a_source_that_is_too_short_is_not_shown(saved, read, tmp_path):
    path, source = saved("k.py", "build/k.py"), tmp_path / "build" / "k.py"
    source.write_text("pass\n")
    inspection = read(path, source_dirs=())
    assert (inspection.files, "it has no line 4" in str(inspection.notes[0])) == ((), True)


def test_a_cubin_has_the_source_from_source_dir_beside_its_sass_and_the_ptx_that_it_keeps(saved, read, tmp_path):
    path = saved("ROOT/elsewhere/k.py", "elsewhere/k.py")
    tool("ptxas", "-arch=sm_80", "-lineinfo", path, "-o", path.with_suffix(".cubin"))
    (target,) = read(path.with_suffix(".cubin"), Depth.SASS, source_dirs=(tmp_path / "elsewhere",)).targets
    for routine, opcode in ((target.sass[0], "STG"), (target.ptx.entries[0], "st.global")):
        (store,) = (instruction for instruction in routine.instructions if instruction.opcode.startswith(opcode))
        assert [frame.at for frame in store.origin] == [Location("k.py", 4)]


def loops_and_parameters(inspection):
    finder = LoopFinder(inspection.source_loops, [file.name for file in inspection.files])
    loops = finder.of(lift_function(inspection.targets[0].ptx.entries[0])).loops
    return [(loop.origin.source.at.line, loop.unroll) for loop in loops], [p.name for p in inspection.kernels[0].params]


def test_the_source_gives_loops_their_lines_and_parameters_their_names(read, tmp_path):
    python = read(CASES / "built" / "twice_py.ptx", source_dirs=())
    assert loops_and_parameters(python) == ([(2, 1)], ["p", "n", None])
    parameters = kernel_parameters(python.kernels[0], lift_function(python.targets[0].ptx.entries[0]))
    assert [parameter.kind for parameter in parameters] == ["pointer", "integer", "pointer"]
    tool("nvcc", "-ptx", "-lineinfo", CASES / "built" / "twice.cu", cwd=tmp_path)
    assert loops_and_parameters(read(tmp_path / "twice.ptx", source_dirs=(CASES,))) == ([(3, 1)], ["p", "n"])


def test_numbas_arrays_are_named_field_by_field():
    symbol = "_ZN8__main__1kB2v1E5ArrayIfLi2E1C7mutable7alignedEi"
    kernel = Kernel(symbol, "k", "k", (Param(0, 8),) * 10)
    named = PythonSource("k.py", "@jit\ndef k(a, n):\n    pass\n").named(kernel, 1, None)
    assert [param.name for param in named.params[4:]] == ["a", "a_shape0", "a_shape1", "a_stride0", "a_stride1", "n"]


def test_no_parameter_is_named_where_triton_may_have_dropped_one():
    module = parse_ptx((CASES / "built" / "twice_py.ptx").read_text().replace(".u32 twice_param_1", ".u64 .ptr a"))
    (kernel,) = ptx_kernels(module)
    assert PythonSource("k.py", "def twice(p, n): pass").named(kernel, 1, module) == kernel
