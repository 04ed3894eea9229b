"""Holds what the analysis says of a program against what the program does, when it is linked to a recording runtime.

To test other versions of gcc too, list their `g++` in CUINSPECT_TEST_COMPILERS, separated by colons.
"""

import os
import runpy
import subprocess
from pathlib import Path

import pytest
from support import tool

from inspector.analysis import assemble
from inspector.analysis.host.execution.events import KernelCall, RuntimeCall
from inspector.analysis.host.facts import HostFacts
from inspector.model.assumptions import Assumptions
from inspector.model.capture import Request
from inspector.toolchain.capture import capture

HERE = Path(__file__).parent
SEEDS = range(int(os.environ.get("CUINSPECT_TEST_SEEDS", "1")))
COMPILERS = filter(None, os.environ.get("CUINSPECT_TEST_COMPILERS", "").split(":"))
FLAGS = [("-O0",), ("-O2",), *(("-ccbin", compiler, "-std=c++17") for compiler in COMPILERS)]


@pytest.fixture(scope="module", params=["idioms", *SEEDS])
def program(request, tmp_path_factory):
    """The source, and the executable that records its calls."""
    folder, source = tmp_path_factory.mktemp("oracle"), HERE / "idioms.cu"
    if request.param != "idioms":
        source = folder / "random.cu"
        source.write_text(runpy.run_path(HERE / "random_programs.py")["Generator"](request.param).program(12))
    tool("nvcc", "-w", "-cudart=none", "--no-device-link", source, HERE / "runtime.cpp", "-o", folder / "program")
    return source, folder / "program"


def iter_stated(host):
    """Each call that `main` is said to make, as the recording runtime prints it. None stands for an unknown number."""
    for event in host.traces.of("main").events:
        reached = {host.given.quantity(condition).value for condition in event.guard}
        if 0 in reached:
            continue
        assert None not in reached, f"it is left open whether {event.position} is reached"

        def value(expression, guard=event.guard):
            return host.given.quantity(expression, guard).value if expression else None

        if isinstance(event, KernelCall):
            invocation, (pointer, *numbers) = event.invocation, event.invocation.arguments
            sizes = (value(size.expression) for size in (*invocation.grid, *invocation.block, invocation.shared))
            passed = (pointer.allocation_size, pointer.offset, *(each.number for each in numbers))
            values = [value(each and each.expression) for each in passed]
            is_null = pointer.number and value(pointer.number.expression) == 0
            yield ["launch", *sizes, *([0, 0] if is_null else values[:2]), *values[2:]]
        else:
            assert isinstance(event, RuntimeCall), event
            stated = [event.name, *([value(event.number("bytes"))] if "bytes" in event.arguments else [])]
            if event.function.kind in ("free", "set"):
                pointer = event.pointer("handle", "to")
                stated += [value(pointer.object.size), value(pointer.offset)] if pointer else [None, None]
            yield stated


@pytest.mark.parametrize("flags", FLAGS, ids=" ".join)
def test_every_call_and_size_is_what_the_program_really_does(program, flags, monkeypatch):
    source, executable = program
    captured, hosts = capture(Request(source, flags=("-w", *flags))), []
    assert not captured.failed, [step.messages for step in captured.steps if step.status]
    monkeypatch.setattr(assemble, "HostFacts", lambda *given: hosts.append(HostFacts(*given)) or hosts[-1])
    monkeypatch.setattr(assemble, "run_source_analyses", lambda inspection, *_: inspection)
    for n in (1, 50, 777):
        printed = subprocess.run([executable, str(n)], capture_output=True, text=True, check=True).stdout
        real = [[name, *map(int, numbers)] for name, *numbers in map(str.split, printed.splitlines())]
        assemble.analyse(captured, Assumptions((("n", n),)))
        stated = list(iter_stated(hosts[-1]))
        assert [call[0] for call in stated] == [call[0] for call in real]
        pairs = list(zip(stated, real, strict=True))
        assert [
            (said, done) for said, done in pairs if any(a not in (None, b) for a, b in zip(said, done, strict=True))
        ] == []
        if "-ccbin" not in flags:  # an older libstdc++ finds a vector's end in a loop, which leaves its size unknown
            assert [(said, done) for said, done in pairs if None in said] == []
