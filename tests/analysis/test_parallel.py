"""Work that is spread over forked processes."""

import os
import threading

import pytest
from support import CASES

import inspector
from inspector.analysis.parallel import map_in_parallel


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2})
    monkeypatch.setattr(threading, "active_count", lambda: 1)  # the test runner has threads of its own


def test_results_come_in_order_from_as_many_processes_as_there_are_cores():
    squares, processes = zip(*map_in_parallel(lambda n: (n * n, os.getpid()), range(7)), strict=True)
    assert squares == (0, 1, 4, 9, 16, 25, 36)
    assert len(set(processes)) == 3


def test_a_workers_exception_is_raised_and_a_dead_workers_share_is_repeated():
    with pytest.raises(ZeroDivisionError):
        map_in_parallel(lambda n: 1 / n, [1, 0, 2])
    parent = os.getpid()
    assert map_in_parallel(lambda n: n if os.getpid() == parent else os._exit(1), range(4)) == [0, 1, 2, 3]


def test_a_page_is_the_same_and_every_result_crosses_from_its_worker(monkeypatch):
    def page():
        return inspector.to_html(inspector.inspect(CASES / "findings.cu", archs=["80"]))

    def spied(work, jobs):
        results, processes = zip(*map_in_parallel(lambda job: (work(job), os.getpid()), jobs), strict=True)
        counts.append(len(set(processes)))
        return results

    counts = []
    monkeypatch.setattr("inspector.analysis.precompute._FEW_INSTRUCTIONS", float("inf"))
    serial = page()
    monkeypatch.setattr("inspector.analysis.precompute._FEW_INSTRUCTIONS", 0)
    monkeypatch.setattr("inspector.analysis.session.map_in_parallel", spied)
    assert page() == serial
    assert counts == [3]
