import json
from itertools import product
from pathlib import Path

import pytest
from support import view

import inspector
from inspector.analysis.threads.counters import counter_values
from inspector.render.findings import describe

SOURCE = Path(__file__).with_name("kernels.cu")


@pytest.fixture(scope="module")
def inspection():
    return inspector.inspect(SOURCE, archs=["90"])


@pytest.fixture(scope="module")
def threads(inspection):
    rows = json.loads(inspector.to_json(inspection, views=["threads"]))["threads"]
    return {row["name"]: row for row in reversed(rows)}


def overruns(inspection):
    return {finding.at.line: finding for finding in inspection.findings if finding.kind == "out_of_bounds"}


def test_a_launch_is_said_in_threads_that_work_and_threads_that_are_idle(inspection):
    text = " ".join(view(inspection, "threads").split())
    assert "3,907 blocks × 256 threads = 1,000,192 threads." in text
    assert "1,000,000 threads pass the bounds check on line 5, and 192 are idle." in text
    assert "Thread 63 of block 3,906 has global index x = 3,906 \N{MULTIPLICATION SIGN} 256 + 63 = 999,999." in text
    assert "reads a[999999], and writes c[999999]" in text.replace("`", "")


def test_a_thread_is_said_to_do_only_this_if_it_does_no_more(inspection):
    text = " ".join(view(inspection, "threads").replace("`", "").split())
    assert "It reads in[31], in[32] and in[33], and writes out[31]." in text
    assert "Among its accesses, it reads at[31], and writes p[31]." in text


def test_the_thread_that_is_shown_does_something(inspection):
    assert "+ 49 = 49. It writes pixels[49]." in " ".join(view(inspection, "threads").replace("`", "").split())


def test_a_made_up_launch_says_that_the_written_one_fails(inspection):
    (refused,) = (launch.at for launch in inspection.launches if launch.kernel == "crowded")
    assert f"{refused} will fail" in " ".join(view(inspection, "threads").split())


def test_the_threads_that_pass_are_counted_exactly(threads):
    passing = {name: [guard["passing"] for guard in row["guards"]][-1:] for name, row in threads.items()}
    assert passing["image"] == [100 * 70]
    assert passing["interior"] == [len(range(3, 299))]
    assert passing["triangle"] == [sum(x < y for x, y in product(range(64), repeat=2))]
    assert passing["strided"] == [2 * 96]
    assert passing["odd"] == []  # no inequality says it


def test_a_warp_splits_where_its_lanes_disagree(threads):
    assert threads["add"]["splits"] == []  # 1,000,000 is a whole number of warps
    assert sorted(threads["odd"]["splits"][0]["lanes"]) == [len(range(0, 32, 3)), 21]


def test_divergent_warps_are_counted_over_the_whole_launch(threads):
    (split,) = threads["alternate"]["splits"]
    assert (split["warps"], threads["alternate"]["followed_warps"]) == (64 * 256 // 32, 512)
    (split,) = threads["first_lane"]["splits"]
    assert split["warps"] == 10**6 and threads["first_lane"]["followed_warps"] < 1000


def test_a_real_branch_is_told_from_predication(threads):
    assert threads["alternate"]["splits"][0]["machine_code"] == "predicated"
    assert threads["two_paths"]["splits"][0]["machine_code"] == "branch"


def test_an_index_that_the_kernel_does_not_compute_is_not_shown(inspection):
    assert "Thread 255 of block 3 writes p[258]." in view(inspection, "threads").replace("`", "")


def test_output_that_depends_on_the_order_of_threads_is_not_shown(threads):
    assert threads["tickets"]["printed"] is None


def test_the_three_reductions_differ_in_each_iteration(threads):
    names = ("sum_modulo", "sum_strided", "sum_sequential")

    def column(kernel, key):
        return [iteration[key] for iteration in threads[kernel]["loops"][0]["iterations"]]

    halving = [128, 64, 32, 16, 8, 4, 2, 1]
    assert [column(name, "active") for name in names] == [halving] * 3
    assert (column("sum_modulo", "value"), column("sum_sequential", "value")) == (halving[::-1], halving)
    assert column("sum_modulo", "divergent_warps") == [8, 8, 8, 8, 8, 4, 2, 1]
    assert column("sum_strided", "bank_conflict") == [2, 4, 8, 8, 8, 4, 2, 1]
    assert column("sum_sequential", "bank_conflict") == [1] * 8
    # Nsight Compute counts no divergent branch in any of them.
    assert {split["machine_code"] for name in names for split in threads[name]["splits"]} == {"predicated"}


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("unsigned s = blockDim.x / 2; s > 0u; s >>= 1", [4, 2, 1]),
        ("int i = 0;i < 3;++i", [0, 1, 2]),
        ("int i = 2;i >= 1;i--", [2, 1]),
        ("d = 1; d < blockDim.x; d = 2 * d", [1, 2, 4]),
        ("int i = threadIdx.x; i < 8; i += 2", None),
        ("int i = 0; i < 1000; ++i", None),
    ],
)
def test_a_loops_variable_is_computed_from_its_header(header, values):
    found = counter_values(header, {"blockDim.x": 8}, 16)
    assert (found and found[1]) == values


def test_a_small_launch_shows_what_each_thread_prints(threads):
    texts = [row["text"] for row in threads["hello"]["printed"]]
    assert texts == [" 1:0 fa a 0.000000%\n", " 0:0 fb b 0.500000%\n", "-1:1 fa a 0.000000%\n", "-2:1 fb b 0.500000%\n"]


def test_an_endless_loop_in_a_huge_grid_is_not_followed(threads):
    assert threads["endless"]["not_followed"]
    assert threads["endless"]["threads"] == (2**31 - 1) * 65535 * 1024


def test_overruns_are_found_behind_guards_and_in_loops_and_never_from_a_picked_value(inspection):
    lines = enumerate(SOURCE.read_text().splitlines(), start=1)
    expected = {number: line.partition("// ")[2] for number, line in lines if "// thread" in line}
    found = overruns(inspection)
    assert found.keys() == expected.keys()
    assert [found[line] for line in expected if expected[line] not in describe(found[line]).evidence] == []
