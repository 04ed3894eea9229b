"""Seeded edits to real nvcc output. ptxas and a GPU, and not the comparison, say which mutants are other programs."""

import json
import os
from collections import Counter
from pathlib import Path

import pytest
from diff.edits import MUTANTS_A_KERNEL, MUTATIONS, Kernel, digest, mutants, rewritten, split_module
from diff.ptx_pairs import trials, verdicts
from elftools.elf.elffile import ELFFile
from support import tool

WORKOUT = Path(__file__).with_name("workout.cu")
GPU = json.loads(Path(__file__).with_name("gpu_answers.json").read_text())


@pytest.fixture(scope="module", params=["sm_90", "sm_100"])  # one for each of nvcc's front ends
def module(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("workout") / "workout.ptx"
    tool("nvcc", "-ptx", f"-arch={request.param}", WORKOUT, "-o", path)
    return request.param, *split_module(path.read_text())


def machine_code(text, arch, folder):
    (folder / "all.ptx").write_text(text)
    tool("ptxas", f"-arch={arch}", "all.ptx", "-o", "all.cubin", cwd=folder)
    with (folder / "all.cubin").open("rb") as stream:
        sections = ELFFile(stream).iter_sections()
        return {s.name.removeprefix(".text."): s.data() for s in sections if s.name.startswith(".text.")}


def numbered(texts):
    return "".join(text.replace(Kernel(text).name, f"k{index}") for index, text in enumerate(texts))


def test_rewrites_that_keep_the_meaning_are_the_same(module, tmp_path):
    arch, head, kernels = module
    originals = [text for text in kernels for _ in range(20)]
    rewrites = head + numbered(rewritten(text, seed) for seed, text in enumerate(originals))
    assert len(machine_code(rewrites, arch, tmp_path)) == len(originals)  # they are valid PTX
    assert Counter(verdicts(head + numbered(originals), rewrites).values()) == {"same": len(originals)}


def test_no_mutant_with_other_machine_code_is_the_same(module, tmp_path):
    arch, head, kernels = module
    cases = [(text, *mutant) for seed, text in enumerate(kernels) for mutant in mutants(text, seed, MUTANTS_A_KERNEL)]
    mutated = head + numbered(mutant for _, mutant, _ in cases)
    code = machine_code(mutated + "".join(kernels), arch, tmp_path)
    found = verdicts(head + numbered(original for original, _, _ in cases), mutated)

    real = {f"k{i}": edit for i, (text, _, edit) in enumerate(cases) if code[f"k{i}"] != code[Kernel(text).name]}
    print(f"{arch}: {len(cases)} mutants, {len(real)} with other machine code, {Counter(found.values())}")
    assert len(real) >= 550
    assert set(real.values()) == {mutation.__name__ for mutation in MUTATIONS}
    # ptxas does not always see that a bit is always 0. The GPU's output then settles it.
    proved = [case for index, case in enumerate(cases) if f"k{index}" in real and found[f"k{index}"] != "changed"]
    assert len(proved) <= 14
    assert [mutant for _, mutant, _ in proved if digest(mutant) not in GPU["same_output"]] == []


def test_mutants_that_give_other_output_on_a_gpu_differ_in_a_trial(module):
    """Of every fourth. Set EVERY_MUTANT=1 to try them all."""
    arch, head, kernels = module
    cases = [(text, mutant) for seed, text in enumerate(kernels) for mutant, _ in mutants(text, seed, MUTANTS_A_KERNEL)]
    cases = [case for case in cases if digest(case[1]) in GPU["other_output"]][
        :: 1 if os.environ.get("EVERY_MUTANT") else 4
    ]
    found = trials(*(head + numbered(side) for side in zip(*cases, strict=True)))
    outcomes = Counter(trial.outcome for trial in found.values())
    print(arch, outcomes)
    assert len(cases) > 150
    assert outcomes["differs"] >= 0.95 * len(cases)


def test_no_rewrite_that_keeps_the_meaning_differs_in_a_trial(module):
    """Another launch bound makes each `changed`, so that it is tried."""
    _, head, kernels = module
    originals = kernels * 2
    rewrites = (rewritten(text, seed).replace("\n{", " .maxntid 512\n{", 1) for seed, text in enumerate(originals))
    found = trials(head + numbered(originals), head + numbered(rewrites))
    assert [trial.outcome for trial in found.values()] == ["agrees"] * len(originals)
