"""Seeded edits to declarations, directives and attributes. ptxas says which of them make another program."""

import random
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from diff.ptx_pairs import verdicts
from elftools.elf.elffile import ELFFile
from support import CASES, NVCC

import inspector

ORIGINAL = Path(__file__).with_name("declarations.ptx").read_text()
SPACE = r"\.(?:shared|local|const|global|param)\b"
# A pattern, and what may stand in its place.
EDITS = {
    "another alignment": (r"\.align \d+", [".align 2", ".align 32", ".align 010", ".align 1024", ""]),
    "an alignment after the type": (r"(\.align \d+) (\.[bu]\d+)", [r"\2 \1", r"\1 \2 .align 64"]),
    "an alignment added": (r"(\.param) (\.[bu]\d+)(?= \w)", [r"\1 .align 16 \2", r"\1 \2 .align 16"]),
    "another bound": (r"\[(\d+)\]", [r"[0\1]", r"[0x\1]", r"[\1][2]", r"[1\1]"]),
    "another type": (r"(?<= )\.(?:[buf]32|[bu]8)(?= [$\w])", [".b32", ".f32", ".u16", ".b64", ".v2 .b32"]),
    "another initial value": (r"(?<=[{,=] )\d+(?=[,};])", ["0", "9", "011"]),
    "another linkage": (r"(?m)^(?:\.visible )?(?=\.(?:func|entry|global|const))", ["", ".visible ", ".weak "]),
    "an attribute": (r"(?m)^\.global", [".global .attribute(.managed)"]),
    "a pointer's promise": (r"\.ptr \.global \.align 16", ["", ".ptr .align 16", ".ptr .global .align 4"]),
    "an unused variable": (
        r"(?m)^(?=\.(?:shared|local))",
        [".shared .b8 idle[4000];\n", ".local .b8 idle[64];\n", ".extern .shared .align 512 .b8 idle[];\n"],
    ),
    "declarations in another order": (rf"(?m)^({SPACE}.*;\n)({SPACE}.*;\n)", [r"\2\1"]),
    "another bound on the launch": (
        r"\.maxntid 128, 1, 1|\.minnctapersm 2",
        ["", ".reqntid 128", ".maxntid 64, 2", ".maxnreg 24", ".maxclusterrank 2", ".reqnctapercluster 2"],
    ),
    "a pragma": (
        r"(?m)^(?=\.minnctapersm|\.func|ret;|ld\.const|mov\.u32 %r15)",
        ['.pragma "nounroll";\n', '.pragma "enable_smem_spilling";\n', '.pragma "used_bytes_mask 0x1";\n'],
    ),
    "the other string": (r"\[\$str\$1\]", ["[$str]"]),
    "another target": (r"\.target sm_90", [".target sm_90, texmode_independent"]),
}


def program(text, folder):
    """All that ptxas makes of it but the names, or None if it is refused."""
    (folder / "k.ptx").write_text(text)
    command = [NVCC.with_name("ptxas"), "-c", "-arch=sm_90", "k.ptx", "-o", "k.cubin"]
    if subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode:
        return None
    with (folder / "k.cubin").open("rb") as stream:
        sections = [s for s in ELFFile(stream).iter_sections() if re.match(r"\.text|\.nv\.(?!info$)", s.name)]
        # The other sections hold the numbers of symbols, which any declaration shifts.
        contents = {s.name: s.data() for s in sections if re.match(r"\.text|\.nv\.(constant|global\.init)", s.name)}
        return {s.name: (s["sh_size"], s["sh_addralign"], contents.get(s.name)) for s in sections}


def iter_mutants(seed, count):
    """Up to `count` for each edit."""
    rng = random.Random(seed)
    for name, (pattern, replacements) in EDITS.items():
        choices = [(match, other) for match in re.finditer(pattern, ORIGINAL) for other in replacements]
        for match, other in rng.sample(choices, min(count, len(choices))):
            yield name, ORIGINAL[: match.start()] + match.expand(other) + ORIGINAL[match.end() :]


def check(seed, count, folder):
    original, outcomes = program(ORIGINAL, folder), Counter()
    for name, mutant in iter_mutants(seed, count):
        if (made := program(mutant, folder)) and made != original:
            outcomes[name, verdicts(ORIGINAL, mutant)["k"]] += 1
    return outcomes


def test_no_edit_that_ptxas_heeds_is_the_same(tmp_path):
    outcomes = check(seed=1, count=8, folder=tmp_path)
    print(outcomes)
    assert [name for name, verdict in outcomes if verdict != "changed"] == []
    assert outcomes.total() >= 25


@pytest.mark.parametrize("old", sorted((CASES / "diff" / "not_same").glob("*_a.ptx")), ids=lambda path: path.stem[:-2])
def test_pairs_that_ptxas_tells_apart_are_changed(old):
    new = old.with_stem(old.stem[:-1] + "b")
    assert inspector.compare(old, new).kernels[0].verdict == "changed"
    assert inspector.compare(new, old).kernels[0].verdict == "changed"
