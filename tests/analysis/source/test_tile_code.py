"""CUDA 13's tile kernels, whose code is in no PTX. With no cubin asked for, they compile without tileiras."""

import pytest
from support import tool, view

import inspector
from inspector.analysis.binary.loading import judge
from inspector.model.architecture import Arch

FLAGS = ["-std=c++20", "--enable-tile", "-gencode", "arch=compute_80,code=compute_80"]
SOURCE = """\
__tile__ float offset;
__tile__ float twice(float x) { return 2 * x + offset; }
__host__ __tile__ float thrice(float x) { return 3 * x; }
__device__ __tile__ float square(float x) { return x * x; }
__tile_global__ void tiled(float *p) { *p = twice(p[0]) + thrice(p[1]) + square(p[2]); }
__global__ void plain(float *p) { *p = square(*p); }
int main() {
  tiled<<<4>>>(nullptr);
  tiled<<<4, 1>>>(nullptr);
  plain<<<1, 32>>>(nullptr);
}
"""


@pytest.fixture(scope="module")
def tiles():
    return inspector.inspect_source(SOURCE, flags=FLAGS)


def test_tile_functions_are_device_code_and_are_not_said_to_lack_code(tiles):
    assert {f.name: (f.space, [fate.kind for fate in f.device]) for f in tiles.functions} == {
        "twice": ("device", []),
        "thrice": ("host_device", []),
        "square": ("device", ["inlined"]),
        "tiled": ("kernel", []),
        "plain": ("kernel", ["entry"]),
        "main": ("host", []),
    }
    assert [line.side for line in tiles.files[0].lines[:5]] == ["device", "device", "both", "device", "device"]
    assert "Tile code" in str(tiles.notes[-1])


def test_a_tile_launch_is_direct_and_gets_no_count_of_threads(tiles):
    found = [(launch.kind, launch.symbols, launch.verdict, launch.geometry) for launch in tiles.launches[:2]]
    assert found == [("host", ("_Z5tiledPf",), "unknown", None)] * 2
    assert "no stub" not in view(tiles, "launch")
    assert "tile kernel" in inspector.to_html(tiles)


def test_without_the_flag_the_qualifiers_are_ignored_as_nvcc_ignores_them():
    (function,) = inspector.inspect_source("__tile_global__ void tiled() {}").functions
    assert (function.space, function.host.kind) == ("host", "compiled")


def test_a_built_file_owns_up_to_its_tile_ir(tmp_path):
    (tmp_path / "k.cu").write_text(SOURCE)
    tool("nvcc", "-c", *FLAGS, "k.cu", cwd=tmp_path)
    result = inspector.inspect(tmp_path / "k.o")
    assert dict(result.binary.overhead)["Tile IR"] > 0
    assert "Tile IR" in str(result.notes[0])
    assert [outcome.load.verdict for outcome in judge(result, [Arch(75)])] == [None]


def test_a_file_whose_only_kernel_is_a_tile_kernel_has_a_kernel():
    result = inspector.inspect_source("__tile_global__ void tiled() {}", flags=FLAGS)
    assert "Kernel: tiled." in view(result, "summary")
