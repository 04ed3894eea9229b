import json
from pathlib import Path

import pytest
from support import view

import inspector

SOURCE = Path(__file__).with_name("host.cu")


@pytest.fixture(scope="module")
def inspection():
    return inspector.inspect(SOURCE)


@pytest.fixture(scope="module")
def timelines(inspection):
    return {
        t["function"]: t["events"] for t in json.loads(inspector.to_json(inspection, views=["timeline"]))["timeline"]
    }


def test_calls_come_in_order_through_macros_helpers_and_lambdas(timelines):
    assert [(e["line"], e["kind"], e["bytes"], e["stream"], e["waits"]) for e in timelines["pipeline"]] == [
        (14, "allocate", 64, None, False),
        (15, "allocate", 64, None, False),
        (10, "copy", 64, "side", False),
        (10, "copy", 32, "default stream", None),
        (10, "copy", 16, "default stream", None),
        (20, "launch", None, "side", False),
        (21, "copy", 32, "default stream", True),
        (22, "copy", 32, "default stream", False),
        (25, "set", 64, "default stream", False),
        (24, "sync", None, "side", True),
        (27, "free", None, None, None),
    ]


def test_a_wait_that_depends_on_pinning_says_so(timelines):
    pinned, pageable, unknown = (event["reason"] for event in timelines["pipeline"][2:5])
    assert "is pinned" in pinned
    assert "pageable" in pageable
    assert "if the host memory is pinned" in unknown


def test_loops_and_branches_are_kept_but_a_macros_own_are_not(timelines):
    events = timelines["pipeline"]
    assert [(each["kind"], each["line"]) for each in events[7]["within"]] == [("loop", 19), ("branch", 21)]
    assert events[7]["within"][1]["text"].startswith("else")
    assert events[2]["within"] == []
    assert [each["line"] for each in events[2]["through"]] == [16]


def test_recursion_is_not_followed(timelines):
    assert [(e["kind"], e["waits"]) for e in timelines["recursive"]] == [("other", None), ("sync", True)]


def test_a_loops_step_comes_after_its_body(timelines):
    assert [event["kind"] for event in timelines["steps"]] == ["launch", "sync"]


def test_destructors_are_followed_and_a_check_that_throws_is_left_out(timelines):
    _, launch, *ends = timelines["fenced"]
    assert launch["kind"] == "launch"
    assert [(e["call"], e["waits"]) for e in ends] == [("cudaDeviceSynchronize", True)] * 2
    assert [e["through"][0]["text"] for e in ends] == ["second.~Fence()", "first.~Fence()"]


def test_a_librarys_call_may_wait(timelines):
    assert [(e["call"], e["waits"]) for e in timelines["library"]] == [("cublasSscal", None)]


def test_a_program_that_ends_without_waiting_is_told_so(inspection):
    text = view(inspection, "timeline")
    assert text.count("its printf output may be lost") == 1
    assert "not duration" in text
    assert {each.function for each in inspection.timelines if each.unwaited} == {"main", "wrong"}


def test_pointers_on_the_wrong_side_are_found_and_no_others(inspection):
    lines = enumerate(SOURCE.read_text().splitlines(), start=1)
    expected = {(number, line.partition("// ")[2]) for number, line in lines if "// " in line}
    assert {(finding.at.line, finding.kind) for finding in inspection.findings} == expected
    assert view(inspection, "summary").count("Pass d without the &") == 1
