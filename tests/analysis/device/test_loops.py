import json
import re
from collections import Counter
from pathlib import Path

import pytest
from msgspec.structs import replace
from support import CASES, tool, view

import inspector
from inspector.analysis.device.loops.finder import find_code_loops, loops_in

KNOWN = json.loads((CASES / "warp" / "loops.json").read_text())["kernels"]


@pytest.fixture(scope="module")
def known():
    return inspector.inspect(CASES / "warp" / "loops.cu", archs=["sm_90"])


def rows_of(inspection):
    return json.loads(inspector.to_json(inspection, views=["loops"]))["loops"]


@pytest.mark.parametrize("level", ["ptx", "sass"])
def test_each_loop_has_its_line_depth_unrolling_and_loads(known, level):
    rows = [row for row in rows_of(known) if row["level"] == level]
    for kernel in KNOWN:
        found = [
            [r["line"], r["depth"], r["unroll"], r["mix"]["global_load"]] for r in rows if r["name"] == kernel["name"]
        ]
        assert found == kernel["loops"], kernel["name"]


def test_the_key_is_worked_out_only_when_its_view_is_named(known):
    assert "loops" not in json.loads(inspector.to_json(known))


def turns_of(instruction):
    """The line of the TURN that it is, if it is one."""
    is_turn = getattr(instruction, "opcode", "") in ("pmevent.mask", "PMTRIG")
    return int(instruction.operands[0], 0) if is_turn else None


@pytest.fixture(scope="module")
def counted():
    return inspector.inspect(Path(__file__).with_name("unrolled.cu"), archs=["sm_90", "sm_120"])


def iter_counted(inspection):
    """Each loop, with the line and the number of the markers that are in it and in no inner loop."""
    for target in inspection.targets:
        for routines in (target.ptx.functions, target.sass):
            for routine, found in zip(routines, loops_in(inspection, routines), strict=True):
                for loop in found.loops:
                    inner = {at for other in found.loops if other.depth > loop.depth for at in other.positions}
                    turns = Counter(filter(None, (turns_of(routine.body[at]) for at in set(loop.positions) - inner)))
                    yield loop, min(turns.items(), key=lambda turn: turn[1], default=None)


def test_the_line_and_the_unrolling_are_those_of_the_markers_in_the_code(counted):
    loops = [(loop, marker) for loop, marker in iter_counted(counted) if marker]
    assert [(loop.origin.at.line, loop.unroll) for loop, _ in loops] == [marker for _, marker in loops]
    assert {turns for _, (_, turns) in loops} >= {1, 2, 3, 4, 8}


def test_without_the_source_the_unrolling_is_right_or_unknown(counted):
    bare = replace(counted, source_loops=None, files=())
    said = [(loop.unroll, marker[1]) for loop, marker in iter_counted(bare) if marker and loop.unroll]
    assert [pair for pair in said if pair[0] != pair[1]] == []
    assert len(said) > 90


def test_a_librarys_loop_is_not_taken_for_the_one_around_it(counted):
    (loop,) = (loop for loop, marker in iter_counted(replace(counted, targets=counted.targets[:1])) if not marker)
    assert (loop.origin.is_implicit, loop.depth) == (True, 2)
    assert "atomicAdd" in counted.files[0].lines[loop.origin.at.line - 1].text


def test_a_loop_that_runs_once_at_most_was_not_unrolled(counted):
    (found,) = (each for each in loops_in(counted, counted.targets[1].sass) if "vanishing" in each.symbol)
    assert (found.loops, [gone.is_repeated for gone in found.removed]) == ((), [True, False])


def test_the_view_tells_remainders_and_loops_that_were_fully_unrolled(known):
    text = " ".join(view(known, "loops").split())
    assert "loops.cu:13 1 SASS 4× 16 4 global loads and 4 float FMAs loops.cu:13 1 SASS remainder" in text
    assert "gone loops.cu:34: The loop is fully unrolled." in text
    assert "No loops in power." in text
    assert re.search(r"(?m): +// remainder loop on line 13$", view(known, "sass"))


def test_a_built_file_has_its_loops_with_the_lines_of_its_table(known, tmp_path):
    (tmp_path / "k.ptx").write_text(known.targets[0].ptx_text)
    tool("nvcc", "-cubin", "-lineinfo", "-arch=sm_90", CASES / "warp" / "loops.cu", "-o", tmp_path / "k.cubin")
    for name, level, line in (("k.ptx", "ptx", None), ("k.cubin", "sass", 13)):
        rows = [r for r in rows_of(inspector.inspect(tmp_path / name)) if (r["name"], r["level"]) == ("by_four", level)]
        assert [(row["line"], row["unroll"]) for row in rows] == [(line, 4), (line, 1)]


def test_the_page_marks_loops_in_its_table_its_source_and_its_listings(known, open_page):
    page = open_page(inspector.to_html(known))
    page.locator("tr", has_text="by_four").get_by_text("16 instr.").first.click()
    page.get_by_text("loop, unrolled 4×").first.wait_for()
    page.get_by_text("Each iteration has 4 global loads and 4 float FMAs.").first.wait_for()
    page.get_by_text("loop on line 13, unrolled 4×").first.wait_for()


def test_the_main_loop_is_the_one_with_the_arithmetic_and_not_a_nested_spin_wait():
    inspection = inspector.inspect_source("""extern "C" __global__ void k(float *x, volatile int *lock, int n) {
        float sum = 1;
        #pragma unroll 1
        for (int i = 0; i < n; i++) {
            sum += x[i] * sum;
            while (*lock != i) {}
        }
        *x = sum;
    }""")
    assert {each.main.origin.at.line for each in find_code_loops(inspection, inspection.targets[0])} == {4}


def test_the_main_loop_does_the_work_and_a_helper_inlined_twice_does_not_hide_the_unrolling():
    inspection = inspector.inspect(Path(__file__).with_name("main_loops.cu"), archs=["sm_90a"])
    rows = rows_of(inspection)
    for level in ("ptx", "sass"):
        main = {row["name"]: (row["line"], row["unroll"]) for row in rows if row["main"] and row["level"] == level}
        assert main == {"locked": (4, 1), "products": (20, 4), "staged": (33, 1)}


def test_padding_jumping_calls_and_jump_tables_are_seen_for_what_they_are():
    inspection = inspector.inspect(Path(__file__).with_name("odd_sass.cu"), archs=["sm_80"])
    code = {each.symbol: " ".join(map(str, each.body)) for each in inspection.targets[0].sass}
    assert "@!PT LDS" in code["padded"] and "CALL.REL.NOINC" in code["lengthy"] and "BRX" in code["switched"]
    main = {row["name"]: row for row in rows_of(inspection) if row["level"] == "sass" and row["main"]}
    assert main["padded"]["mix"]["shared_load"] == 1 and main["lengthy"]["mix"]["call"] == 0
    assert "switched" not in [row["name"] for row in rows_of(inspection)]
    assert re.search(r"CALL.REL.NOINC .*// a jump, not a call", view(inspection, "sass"))
    assert main["fetching"]["depth"] == 1
    accesses = json.loads(inspector.to_json(inspection, views=["memory"]))["accesses"]
    loads = [each for each in accesses if (each["name"], each["space"], each["kind"]) == ("padded", "shared", "load")]
    assert [each["bytes"] for each in loads] == [4]
