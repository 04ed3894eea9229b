"""`--view memory`, against what an H100 counted."""

import json
from functools import cache
from pathlib import Path

import pytest
from support import CASES, SAMPLES, cuinspect, tool, view

import inspector
from inspector.analysis.selection import select_kernels
from inspector.api.showing import ShowOptions
from inspector.model.source import LineRange
from inspector.render.blocks import Picture
from inspector.render.json.accesses import accesses_json
from inspector.render.views.device.memory_marks import access_marks, worst_access_figures

LAUNCHES = Path(__file__).with_name("launches.cu")
KEYS = ("symbol", "line", "space", "kind", "bytes", "cost", "ideal")


@cache
def inspected(name):
    return inspector.inspect(LAUNCHES if name == "launches" else CASES / "warp" / f"{name}.cu", archs=["sm_90"])


@cache
def rows_of(name):
    return accesses_json(inspected(name))


def said(name, kernel, line, kind="load"):
    rows = (r for r in rows_of(name) if kernel in r["symbol"] and (r["line"], r["kind"]) == (line, kind))
    return max(rows, key=lambda row: (row["cost"] or 0) / (row["ideal"] or 1))["explanation"]


@pytest.mark.parametrize("name", ["access", "tiles"])
def test_every_row_is_the_one_that_the_gpu_counted(name):
    counted = json.loads((CASES / "warp" / f"{name}.json").read_text())["accesses"]
    stated = [row for row in rows_of(name) if "interleaved_sum" not in row["symbol"]]
    assert {tuple(map(row.get, KEYS)) for row in stated} == {tuple(map(row.get, KEYS)) for row in counted}
    assert len(stated) == len(counted)
    assert [row["name"] for row in stated if row["assumed"]] == []


def test_a_line_has_a_row_for_each_cost_of_its_full_warps():
    """Steps of 1, 2 and 4 put 2-byte cells 1, 2 and 4 words apart. At a step of 8 only 16 threads are left."""
    assert [r["cost"] for r in rows_of("tiles") if (r["line"], r["kind"]) == (125, "store")] == [1, 2, 4]


def test_a_stride_is_said_in_the_name_of_the_argument_that_makes_it():
    assert said("access", "row_each", 53).startswith(
        "`in[row * columns + k]` is uncoalesced: 32 sectors per request, ideal 4. "
        "It has a stride of `columns` floats between threads."
    )


def test_an_argument_that_only_happens_to_divide_a_stride_is_not_named():
    assert "32 floats" in said("tiles", "crossedILi0", 35, "store")
    assert "`side` doubles" in said("tiles", "any_side", 98)


def test_advice_gives_the_cost_that_the_gpu_counted_after_the_change():
    assert said("access", "transposeILi0", 73).endswith(
        "Padding each row to 33 floats would reduce the cost to 1 wavefront."
    )
    assert "a 32-way bank conflict (32 wavefronts, ideal 1)" in said("access", "transposeILi0", 73)
    assert said("access", "off_by_one", 12).endswith("aligning it would reduce the cost to 4 sectors.")


def test_padding_keeps_a_wide_load_aligned():
    assert "36 floats would reduce the cost to 4 wavefronts." in said("tiles", "crossedILi0", 39)


def test_a_swizzle_is_advised_where_padding_takes_much_memory():
    assert said("tiles", "crossedILi0", 39).endswith("16-byte chunk with `row % 8`, where a row is 128 bytes.")
    assert "swizzle" not in said("access", "transposeILi0", 73)


def test_swapping_the_axes_is_advised_only_where_the_kernel_gains_as_a_whole():
    assert "`threadIdx.y` would reduce the cost to 4 sectors" in said("tiles", "by_rows", 10, "store")
    assert "roles" not in said("access", "square_block", 41, "store")  # its load would lose what its store gains


def test_it_says_why_adjacent_loads_stayed_apart():
    assert "the type of `a` does not guarantee that alignment" in said("tiles", "across_lines", 112)
    assert "not always a multiple of 16" in said("tiles", "crossedILi1", 39)


def test_an_address_from_loaded_data_is_unknown_and_says_so():
    assert said("access", "gather", 64) == "`in[place]` has an unknown cost: its address depends on loaded data."


def test_a_cost_that_rests_on_an_assumed_stride_is_not_stated():
    source = """
        struct View { float *data; long strides[2]; };
        __global__ void k(View v) { v.data[blockIdx.x * v.strides[0] + threadIdx.x * v.strides[1]] = 1; }"""
    (row,) = accesses_json(inspector.inspect_source(source, archs=["sm_90"]))
    assert row["cost"] is None
    assert row["expression"].startswith("v.data[")
    assert "depends on `v.strides[1]`" in row["explanation"]
    assert "Assumed: `v.strides[1]` = 1,024." in row["assumed"]


def test_the_view_has_a_row_for_each_access_and_says_where_its_rules_come_from():
    text = view(select_kernels(inspected("access"), ["strided"]), "memory")
    assert "access.cu:17 in[i * stride] global load 4 16 sectors 4" in " ".join(text.split())
    assert "H100" in text


def costs(rows, kernel):
    return [(row["line"], row["kind"], row["cost"]) for row in rows if row["name"] == kernel]


def test_a_pointer_into_an_allocation_keeps_its_offset():
    assert costs(rows_of("launches"), "copy") == [(2, "load", 5), (2, "store", 4)]


def test_an_endless_loop_in_a_huge_grid_gives_the_cost_of_its_first_turns():
    assert costs(rows_of("launches"), "endless") == [(5, "store", 8)]


def test_a_literal_that_ptxas_keeps_in_constant_memory_is_no_data():
    inspection = inspector.inspect(LAUNCHES, archs=["sm_80"])
    assert any("c[0x2]" in str(each) for function in inspection.targets[0].sass for each in function.instructions)
    assert [cost for _, _, cost in costs(accesses_json(inspection), "with_literal")] == [1, 1]


def test_a_branch_on_data_leaves_the_cost_unknown_only_if_it_may_part_the_lanes():
    assert [row for row in costs(rows_of("launches"), "positive") if row[1] == "store"] == [
        (10, "store", None),
        (12, "store", 12),
    ]
    assert said("launches", "positive", 10, "store").endswith("it costs 4 sectors per request.")


@pytest.mark.parametrize("form", ["ptx", "cubin"])
def test_a_built_file_is_followed_with_what_the_user_assumes(form, tmp_path):
    built = tmp_path / f"k.{form}"
    tool("nvcc", f"-{form}", "-lineinfo", "-arch=sm_80", LAUNCHES, "-o", built)
    assumed = ("--block", "8,4", "--assume", "param_2=64")
    shown = cuinspect("show", built, "--view", "memory", "--json", *assumed, cwd=tmp_path)
    rows = [row for row in json.loads(shown.stdout)["accesses"] if row["name"] == "open_rows"]
    assert costs(rows, "open_rows") == [(16, "load", 8), (16, "store", 4)]
    assert "Given: `param_2` = 64." in rows[0]["assumed"]


def test_a_page_follows_too_few_turns_to_finish_a_loop_and_still_knows_what_comes_after():
    inspection = inspected("tiles")
    worst = worst_access_figures(inspection, inspection.targets[0])
    assert worst["_Z7squaresILi128ELi8ELi8EEvPKfS1_Pfi"].text == "uncoalesced, 8×"


def test_selecting_a_marked_line_draws_its_lanes_against_the_banks(open_page, axe_violations):
    page = open_page(inspector.to_html(select_kernels(inspected("access"), ["transpose<0>", "strided"])))
    page.locator("#source").get_by_text("32-way bank conflict", exact=True).first.click()
    details = page.locator("#details")
    assert "33 floats" in details.inner_text()
    assert "and 24 more wavefronts" in details.locator("svg").first.text_content()
    assert axe_violations(page) == []


def test_lines_keep_their_own_rows_and_the_kernels_launch():
    (target,) = ShowOptions(("memory",), (LineRange(range(10, 11)),)).blocks(inspected("tiles"))
    launch, table, *remarks = target.blocks[0].blocks
    assert launch.text.startswith("Launched on line")
    assert {row[0].line for row in table.rows} == {remark.at.line for remark in remarks} == {10}


def test_a_marker_shows_the_view_for_a_listing_with_no_launch(tmp_path):
    chapter = tmp_path / "chapter.md"
    chapter.write_text(
        "```cuda\n__global__ void k(float *p, int n) { p[threadIdx.x * n] = 1; }\n```\n\n"
        "<!-- cuinspect show --view memory --block 64 --assume n=3 -->\n<!-- /cuinspect -->\n"
    )
    assert cuinspect("annotate", chapter).returncode == 0
    assert "12 sectors per request, ideal 4. It has a stride of `n` floats" in chapter.read_text()


def test_a_load_and_a_store_that_cost_the_same_share_a_marks_words_and_picture():
    marks = access_marks(inspector.inspect(SAMPLES / "20_strided_access.cu"))
    (mark,) = (mark for mark in marks if mark.at.line == 11)
    assert [isinstance(block, Picture) for block in mark.blocks] == [False, True]


def test_a_page_holds_a_picture_once_however_many_lines_have_its_pattern():
    inspection = inspected("access")
    pictures = [block for mark in access_marks(inspection) for block in mark.blocks if isinstance(block, Picture)]
    drawn = inspector.to_html(inspection).count('aria-label="The lanes of one warp')
    assert drawn == len({picture.shapes for picture in pictures}) < len(pictures)


def test_the_rows_of_a_line_have_one_order_in_every_run(tmp_path):
    """Else a document that quotes them would go stale by itself. The PTX answers for these three kinds of access."""
    source = tmp_path / "sum.cu"
    source.write_text(
        "#include <cooperative_groups.h>\n#include <cooperative_groups/reduce.h>\nnamespace cg = cooperative_groups;\n"
        "__global__ void sum(int *p) {\n    __shared__ cg::block_tile_memory<128> scratch;\n"
        "    auto tile = cg::tiled_partition<64>(cg::this_thread_block(scratch));\n"
        "    p[threadIdx.x] = cg::reduce(tile, p[threadIdx.x], cg::plus<int>());\n}\n"
        "void run(int *p) { sum<<<1, 128>>>(p); }\n"
    )
    runs = [cuinspect("show", source, "-a90", "--view", "memory", env={"PYTHONHASHSEED": seed}) for seed in "123456"]
    (printed,) = {run.stdout for run in runs}
    assert all(f"sum.cu:7: The generic {kind}" in printed for kind in ("load", "store", "atomic"))


def test_both_sides_of_each_asynchronous_copy_cost_what_an_h200_counted():
    found = {(row["line"], row["space"]): row for row in accesses_json(inspected("async_copies"))}
    for copy in json.loads((CASES / "warp" / "async_copies.json").read_text())["copies"]:
        has_two_conflicts = copy["line"] == 12
        assert found[copy["line"], "global"]["cost"] == copy["sectors"]
        assert found[copy["line"], "shared"]["cost"] == (None if has_two_conflicts else copy["wavefronts"])
    assert (
        "split copy" in found[10, "global"]["explanation"] and "bank conflict" not in found[10, "shared"]["explanation"]
    )
