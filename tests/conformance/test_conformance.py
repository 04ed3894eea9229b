"""The simulator against a GPU's recorded answers. `record.py` records them again."""

import json
import lzma
import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from conformance.cases import all_cases
from conformance.kernels import HEADER, element_of, inputs_of, kernel_of, register_width
from simulation import Device

from inspector.formats.ptx.module import parse_ptx
from inspector.ir.arithmetic.rounding import FORMATS, decode
from inspector.ir.types import Type
from inspector.lift.ptx.opcodes import OPCODES

# The relative and absolute errors that the PTX ISA allows, as powers of two. The first pattern that matches counts.
DOCUMENTED_ERRORS = {
    r"div\.": (-22, None),
    r"(rcp|rsqrt)\.approx\.ftz\.f64": (-20, None),  # only the upper word is computed
    r"rsqrt.*f64": (-52, None),
    r"(rcp|sqrt)\.": (-23, None),
    r"rsqrt\.": (-22.9, None),
    r"(sin|cos)\.": (None, -20.5),
    r"lg2\.": (-22, -22),
    r"ex2.*f32": (-22, None),
    r"ex2.*bf16": (-7, None),
    r"ex2.*f16": (-9.9, None),
    r"tanh.*f32": (-11, None),
    r"tanh.*bf16": (None, -8),
    r"tanh.*f16": (None, -10.987),
}
# These compute no value that a program can interpret.
WITHOUT_RESULT = (
    "ret exit call trap brkpt membar fence nanosleep pmevent prefetch prefetchu applypriority griddepcontrol"
    " createpolicy"
)


@cache
def recorded_answers():
    """Each case, with the GPU's value of each of its outputs in each thread."""
    index, _, data = lzma.decompress(Path(__file__).with_name("answers.xz").read_bytes()).partition(b"\n")
    cases, answers, offset = all_cases(), [], 0
    for case in map(cases.__getitem__, json.loads(index)["cases"]):
        answers.append((case, []))
        for kind in case.outputs:
            answers[-1][1].append(np.frombuffer(data, f"<u{register_width(kind) // 8}", case.threads, offset))
            offset += answers[-1][1][-1].nbytes
    assert offset == len(data), "the cases have changed since they were recorded"
    return answers


def simulated(case, header=HEADER):
    device = Device(parse_ptx(header + kernel_of(case, "k")))
    inputs = device.array(np.uint64, inputs_of(case).ravel())
    outputs = device.array(np.uint64, len(case.outputs) * case.threads)
    device.run("k", 1, case.threads, inputs, outputs)
    rows = np.array(device.read(outputs), np.uint64).reshape(len(case.outputs), -1)
    return [row.astype(f"u{register_width(kind) // 8}") for kind, row in zip(case.outputs, rows, strict=True)]


def numbers(bits, kind):
    name, width = element_of(kind)
    return decode(bits.view(f"u{width // 8}"), Type[name.upper()])


def is_approximate(case):
    return ".approx" in case.name or case.name.startswith("div.full")


def test_exact_instructions_give_the_gpus_bits():
    """Which payload a NaN double keeps depends on the operand order that ptxas picks, so any NaN passes there."""
    wrong = []
    for case, answers in recorded_answers():
        if is_approximate(case):
            continue
        for kind, ours, theirs in zip(case.outputs, simulated(case), answers, strict=True):
            is_same = ours == theirs
            if kind == "f64" and re.match(r"(add|sub|mul|fma|mad|mma|atom|red)\.", case.name):
                is_same |= np.isnan(ours.view(np.float64)) & np.isnan(theirs.view(np.float64))
            if not is_same.all():
                wrong.append((case.name, f"thread {is_same.argmin()}"))
    assert wrong == []


@pytest.mark.filterwarnings("ignore:invalid value")
def test_approximate_instructions_stay_within_their_documented_error():
    """The simulator rounds the true value, which adds half a unit in the last place to the GPU's own error."""
    wrong = []
    for case, (answer,) in (each for each in recorded_answers() if is_approximate(each[0])):
        kind = case.outputs[0]
        ours, theirs = numbers(simulated(case)[0], kind), numbers(answer, kind)
        form = FORMATS[Type[element_of(kind)[0].upper()]]
        errors = next(errors for pattern, errors in DOCUMENTED_ERRORS.items() if re.match(pattern, case.name))
        relative, absolute = (2.0**error if error else 0 for error in errors)
        unit = np.ldexp(1.0, np.maximum(np.frexp(ours)[1] - 1, form.min_exponent) - form.fraction_bits)
        allowed = np.maximum(relative * np.maximum(np.abs(ours), 2.0**form.min_exponent), absolute) + unit / 2
        is_close = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
        is_close |= np.isfinite(ours) & (np.abs(ours - theirs) <= allowed)
        if not is_close.all():
            wrong.append((case.name, ours[~is_close][:3], theirs[~is_close][:3]))
    assert wrong == []


def test_every_opcode_that_has_a_rule_is_in_the_table():
    spelled = " ".join(case.body for case, _ in recorded_answers())
    missing = [name for name, each in OPCODES.items() if each.rule and not re.search(rf"\b{name}\b", spelled)]
    assert sorted(missing) == sorted(WITHOUT_RESULT.split())


def test_nothing_is_fused_in_a_debug_build():
    case = all_cases()["fusion of f32: one use"]
    a, b, c, _ = inputs_of(case).astype(np.uint32).view(np.float32)
    (unfused,) = simulated(case, HEADER.replace("sm_90", "sm_90, debug"))
    assert (unfused.view(np.float32) == a * b + c).all() and (unfused != simulated(case)[0]).any()
