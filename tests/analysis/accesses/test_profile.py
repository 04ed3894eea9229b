"""`--view profile`, against the totals that Nsight Compute counted on an H200."""

import json
from functools import cache

import pytest
from support import CASES, cuinspect, view

import inspector
from inspector.analysis.selection import select_kernels
from inspector.reference.peaks import peaks_of
from inspector.render.json.accesses import accesses_json
from inspector.render.json.profile import profile_json
from inspector.render.views.device.memory_marks import worst_access_figures

SOURCE = CASES / "warp" / "profile.cu"
COUNTED = json.loads(SOURCE.with_suffix(".json").read_text())["kernels"]


@cache
def inspected():
    return inspector.inspect(SOURCE, archs=["H200"])


@cache
def profiles():
    return {profile["name"]: profile for profile in profile_json(inspected())}


def line_with(text):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)


@pytest.mark.parametrize("name", sorted(COUNTED.keys() - {"gather"}))
def test_exact_totals_equal_the_gpus_and_extrapolated_ones_are_close(name):
    counted, profile = dict(COUNTED[name]), profiles()[name]
    if name == "tensor":
        counted["flops"] = 2 * 1024**3  # the GPU's count leaves tensor cores out
    assert {key: profile[key] for key in counted} == pytest.approx(counted, rel=0 if profile["exact"] else 0.01)


def test_blocks_are_proved_alike_only_where_their_index_enters_linearly():
    exact = {name for name, profile in profiles().items() if profile["exact"]}
    assert exact >= {"scale", "oversized", "ragged_image", "transpose", "lower_triangle", "tensor"}
    assert exact.isdisjoint({"grid_stride", "prefix", "gather"})
    assert "provably alike" in view(select_kernels(inspected(), ["scale"]), "profile")
    assert "every block was simulated" in view(select_kernels(inspected(), ["every_fifth_block"]), "profile")


@pytest.mark.parametrize(
    ("name", "read", "written"),
    [
        ("scale", 4 * 777_777, 4 * 777_777),
        ("every_third", 4 * 65_536, 4 * 65_536),
        ("grid_stride", 16_000_000, 16_000_000),
        ("lower_triangle", 4 * 2048 * 2049 // 2, 4 * 2048 * 2049 // 2),
        ("prefix", 4 * 16_384, 4 * 16_384),
        ("pipelined", 500 * 16 * 128 * 16, 4 * 16 * 128),
        ("tensor", 2 * 2 * 1024**2, 4 * 1024**2),
    ],
)
def test_a_byte_counts_once_however_often_it_is_accessed(name, read, written):
    assert (profiles()[name]["bytes_read"], profiles()[name]["bytes_written"]) == (read, written)


def test_the_line_with_the_most_excess_comes_first():
    (first, *_), store = profiles()["transpose"]["lines"], line_with("= tile[threadIdx.x][y]")
    assert (first["line"], first["excess_wavefronts"]) == (store, 31 * 1024 * 1024 // 32)


def test_the_worst_access_is_the_one_with_the_most_excess_in_total():
    source = """
        __global__ void k(const float *in, float *out) {
            float sum = in[32 * threadIdx.x];
            for (int row = 0; row < 64; ++row) sum += in[row * 256 + 2 * threadIdx.x];
            out[threadIdx.x] = sum;
        }"""
    inspection = inspector.inspect_source(source, archs=["sm_90"])
    (worst,) = worst_access_figures(inspection, inspection.targets[0]).values()
    assert (worst.at.line, worst.text) == (4, "uncoalesced, 2×")


def test_an_inlined_helper_has_a_cost_at_each_call():
    rows = [row for row in accesses_json(inspected()) if (row["name"], row["kind"]) == ("two_calls", "load")]
    inside = (f"profile.cu:{line_with('float element(')}",)
    assert [(row["line"], row["cost"], row["inside"]) for row in rows] == [
        (line_with("float near"), 4, inside),
        (line_with("float far"), 32, inside),
    ]


def test_a_count_that_depends_on_data_is_a_range_around_the_gpus():
    profile = profiles()["gather"]
    least, most = profile["ranges"]["global_sectors"]
    assert profile["global_sectors"] is None
    assert least <= COUNTED["gather"]["global_sectors"] <= most


def test_a_run_supplies_the_data(tmp_path):
    shown = cuinspect(
        "show", SOURCE, "-a", "sm_90", "-k", "gather", "--view", "profile", "--run", "--json", cwd=tmp_path
    )
    (profile,) = json.loads(shown.stdout)["profile"]
    assert profile["exact"]
    assert {key: profile[key] for key in COUNTED["gather"]} == COUNTED["gather"]


def test_a_named_gpu_bounds_the_time_by_memory_and_by_arithmetic():
    assert profiles()["scale"]["roofline"] == {
        "gpu": "H200",
        "memory_seconds": pytest.approx(8 * 777_777 / 4.8e12),
        "arithmetic_seconds": pytest.approx(2 * 777_777 / 67e12),
    }
    assert "On the H200 it takes at least 1.3 µs" in view(select_kernels(inspected(), ["scale"]), "profile")


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("a100", "A100 SXM 80GB"),
        ("NVIDIA A100-PCIE-40GB", "A100 PCIe 40GB"),
        ("NVIDIA H100 80GB HBM3", "H100 SXM 80GB"),
        ("GeForce RTX 4070", "RTX 4070"),
        ("rtx4070ti", "RTX 4070 Ti"),
        ("RTX 4070 Laptop GPU", None),
        ("A10G", None),
    ],
)
def test_a_gpu_never_gets_the_peaks_of_another_model(typed, name):
    assert (peaks_of(typed) and peaks_of(typed).name) == name
