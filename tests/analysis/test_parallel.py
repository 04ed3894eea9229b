"""Work that is spread over forked processes."""

import multiprocessing
import os
import pickle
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
    barrier = multiprocessing.Barrier(3)  # which keeps one process from taking all the work

    def work(n):
        if n < 3:
            barrier.wait(60)
        return n * n, os.getpid()

    squares, processes = zip(*map_in_parallel(work, range(600)), strict=True)
    assert squares == tuple(n * n for n in range(600))
    assert len(set(processes)) == 3


def test_a_workers_exception_is_raised_and_a_dead_workers_share_is_repeated():
    with pytest.raises(ZeroDivisionError):
        map_in_parallel(lambda n: 1 / n, [1, 0, 2])
    parent = os.getpid()
    assert map_in_parallel(lambda n: n if os.getpid() == parent else os._exit(1), range(4)) == [0, 1, 2, 3]


def test_a_page_is_the_same_when_every_result_comes_from_a_worker(monkeypatch):
    def page(few_instructions):
        monkeypatch.setattr("inspector.analysis.device.listing._FEW_INSTRUCTIONS", few_instructions)
        return inspector.to_html(inspector.inspect(CASES / "findings.cu", archs=["80"]))

    def pickled(work, jobs):
        sent.extend(jobs)
        return [pickle.loads(pickle.dumps(work(job))) for job in jobs]

    sent = []
    monkeypatch.setattr("inspector.analysis.session.map_in_parallel", pickled)
    assert page(float("inf")) == page(0)
    assert sent
