"""`--view pipeline`, and the control bits of SASS."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from support import view

import inspector
from inspector.lift.functions import function_of
from inspector.lift.scoreboards import Scoreboards, awaited_operations
from inspector.toolchain.toolkit import find_toolkit

SOURCE = Path(__file__).with_name("pipelines.cu")
VARIABLE_LATENCY = ("LDG", "LD", "LDS", "LDSM", "LDL", "ATOMG", "ATOMS", "SHFL", "S2R", "MUFU", "F2F", "F2I", "I2F")


@pytest.fixture(scope="module")
def hopper():
    return inspector.inspect(SOURCE, archs=["sm_90a"])


def marked_copies():
    """From the source's comments: each kernel's copy, its wait and the arithmetic in between."""
    marked = {}
    for number, line in enumerate(SOURCE.read_text().splitlines(), start=1):
        if kernel := re.search(r"__global__ void (\w+)", line):
            name = kernel[1]
        elif line.endswith("// copy"):
            marked[name] = {"line": number}
        elif wait := re.search(r"// wait: (\w+)$", line):
            marked.setdefault(name, {}).update(waited_at=number, math_between=json.loads(wait[1]))
    return marked


def unawaited_reads(function):
    """The instructions that read a register while its write may be unfinished, or will never be waited for."""
    scoreboards, found = Scoreboards(function), []
    for operation, state, _ in scoreboards.iter_states():
        pending = 0
        for holds in state.values():
            pending |= holds
        for hold in scoreboards.holds(pending):
            writer, guard = hold.operation, hold.operation.instruction.guard
            is_exclusive = guard and operation.instruction.guard == (guard[1:] if guard[0] == "!" else f"!{guard}")
            is_read = hold.is_result and writer is not operation and set(writer.results) & set(operation.uses)
            if is_read and not is_exclusive and writer.opcode.base in VARIABLE_LATENCY:
                found.append(f"{operation.instruction} after {writer.instruction}")
    return found


def test_each_kind_of_copy_is_paired_with_its_wait(hopper):
    found = {
        each["name"]: each["copies"] for each in json.loads(inspector.to_json(hopper, views=["pipeline"]))["pipeline"]
    }
    marked = marked_copies()
    assert len(marked) == 10
    for name, expected in marked.items():
        (copy,) = found[name]
        assert {key: copy[key] for key in expected} == expected, name


def test_the_view_says_which_copies_overlap(hopper):
    text, marked = view(hopper, "pipeline"), marked_copies()
    at_once, staged, produced = (marked[name] for name in ("waits_at_once", "three_stages", "specialized"))
    assert f"loop on line {staged['line'] - 1}: 4 × FFMA, 4 × LDS, 1 × LDGSTS, 1 × STS, 2 × BAR" in text
    assert "line {line}: cp.async, waited for on line {waited_at}, with 8 FFMA in between\n".format(**staged) in text
    assert "on line {waited_at}, with nothing in between: not overlapped".format(**at_once) in text
    assert "line {line}: TMA load, waited for on line {waited_at}, issued by producer".format(**produced) in text
    assert "counted once: 1 spin wait and 1 tiny loop" in text


def test_the_loops_view_folds_spin_waits_and_tiny_loops_into_one_row(hopper):
    assert re.search(r"SASS +\d+ +1 spin wait and 1 tiny loop, at pipelines.cu:", view(hopper, "loops"))


def test_a_wait_for_an_older_group_waits_for_its_copy(hopper):
    function = next(function_of(each) for each in hopper.targets[0].sass if each.symbol == "three_stages")
    (awaited,) = (each for wait, each in awaited_operations(function).items() if wait.opcode.base == "DEPBAR")
    assert [operation.opcode.base for operation in awaited] == ["LDGSTS", "LDGDEPBAR"]


def test_the_listing_shows_the_scoreboard_of_a_load_and_of_its_use(hopper):
    listing = view(hopper, "sass").partition("// plain\n")[2]
    held = re.search(r"w(\d)\S* .*LDG", listing)[1]
    assert re.search(rf"\d +\d*{held}\d* .*FFMA", listing) and "stall wait set" in listing


@pytest.mark.full
def test_on_every_architecture_a_result_is_waited_for_before_it_is_read():
    archs = subprocess.check_output([find_toolkit().nvcc, "--list-gpu-code"], text=True).split()
    targeting = [f"-gencode=arch=compute_{min(int(arch[3:]), 80)},code={arch}" for arch in archs]  # cicc runs twice
    targets = [each for each in inspector.inspect(SOURCE, flags=targeting).targets if each.sass]
    assert len(targets) == len(archs)
    for target in targets:
        for function in map(function_of, target.sass):
            assert unawaited_reads(function) == [], target.arch
            loads = [operation for operation in function.operations if operation.opcode.base == "LDG"]
            assert set(loads) <= {each for awaited in awaited_operations(function).values() for each in awaited}


@pytest.mark.full
def test_a_saved_listing_has_the_same_control_bits_as_its_cubin(tmp_path):
    toolkit, cubin, dump = find_toolkit(), tmp_path / "k.cubin", tmp_path / "k.sass"
    subprocess.run([toolkit.nvcc, "-cubin", "-arch=sm_75", SOURCE, "-o", cubin], check=True)
    dump.write_bytes(subprocess.check_output([toolkit.tool("cuobjdump"), "-sass", cubin]))
    built, saved = ({f.symbol: f.controls for f in inspector.inspect(path).targets[0].sass} for path in (cubin, dump))
    assert built == saved and all(built.values())


def test_selecting_a_wait_lights_the_load_that_it_waits_for(hopper, open_page):
    page = open_page(inspector.to_html(hopper), "#kernel=plain")
    page.locator('.listing[data-language="SASS"] .routine.shown .row', has_text="FFMA").click()
    assert any("LDG" in text for text in page.locator(".row.awaited").all_inner_texts())
    assert re.search(r"Stall count: \d+ cycles?\. It waits for .*LDG", page.locator("#explained").inner_text())
    assert "not overlapped" in page.locator("#pipeline").inner_text()
