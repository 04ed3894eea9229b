"""Every "since" is the oldest target for which ptxas takes the instruction."""

import itertools
import re
import subprocess
from pathlib import Path

import pytest
from support import NVCC, tool, view

import inspector
from inspector.formats.brackets import split_commas
from inspector.reference import load_table
from inspector.reference.glossary import explain_directive, explain_register
from inspector.reference.instructions import explain

TARGETS = re.findall(
    r"\w+", "50 52 53 60 61 62 70 72 75 80 86 87 88 89 90 90a 100 100a 103 103a 107 107a 110a 120 120a"
)
HEAD = ".version 9.4 .target sm_{} .address_size 64"
OPENING = (
    ".entry k() { .reg .pred p; .reg .b8 b; .reg .b16 h; .reg .b32 r, r1, r2, r3; "
    ".reg .b64 rd, rd1, rd2, rd3; .reg .f32 f, f1, f2, f3; .reg .f64 fd, fd1; .reg .b128 q;"
)


def lines_of(name):
    return Path(__file__).with_name(name).read_text().splitlines()[1:]


def spelt_out(form):
    choices = [part.split("|") if index % 2 else [part] for index, part in enumerate(re.split("<(.*?)>", form))]
    return ["".join(choice) for choice in itertools.product(*choices)]


def refused(lines, target, folder, opening):
    """The last line is wrong for every target, which shows that ptxas read them all and spares it making code."""
    path = folder / "k.ptx"
    path.write_text("\n".join([HEAD.format(target) + f" {opening}", *lines, "}" * bool(opening), ".entry z() { no; }"]))
    machine = target if int(target.rstrip("a")) >= 75 else "75"
    argv = [NVCC.with_name("ptxas"), f"-arch=sm_{machine}", path, "-o", folder / "out"]
    messages = subprocess.run(argv, capture_output=True, text=True, check=False).stderr
    numbers = {int(number) for number in re.findall(r"line (\d+); error", messages)}
    assert len(lines) + 3 in numbers, messages[-500:]
    return [line for number, line in enumerate(lines, 2) if number in numbers]


def oldest_targets(lines, folder, opening=OPENING):
    oldest = {}
    for target in TARGETS:
        left = refused(lines, target, folder, opening)
        oldest |= dict.fromkeys(set(lines) - set(left), f"sm_{target}")
        lines = left
    return oldest


def explained(line):
    opcode, _, operands = line.rstrip(";").partition(" ")
    return explain(opcode, "ptx", len(split_commas(operands)))


@pytest.fixture(scope="module")
def oldest(tmp_path_factory):
    forms = [line for form in lines_of("forms.ptx") for line in spelt_out(form)]
    return oldest_targets([*lines_of("instructions.ptx"), *forms], tmp_path_factory.mktemp("since"))


def test_each_instruction_is_dated_to_the_oldest_target_that_takes_it(oldest):
    dates = {line: str(explained(line).since or "sm_50") for line in oldest}
    assert {line: (date, oldest[line]) for line, date in dates.items() if date != oldest[line]} == {}
    assert [line for line in oldest if not explained(line).is_known] == []


def test_every_line_and_family_is_taken_by_some_target(oldest):
    assert [line for line in lines_of("instructions.ptx") if line not in oldest] == []
    assert [form for form in lines_of("forms.ptx") if oldest.keys().isdisjoint(spelt_out(form))] == []


def test_every_rule_of_the_table_dates_some_instruction(oldest):
    opcodes = {(line.split()[0].rstrip(";"), target) for line, target in oldest.items()}
    rules = [(target, pattern) for target, patterns in load_table("ptx")["since"].items() for pattern in patterns]
    assert [rule for rule in rules if not any(t == rule[0] and re.search(rule[1], op) for op, t in opcodes)] == []


def test_special_registers_and_directives_are_dated_too(tmp_path):
    names = [name for name in load_table("glossary")["registers"] if explain_register(name).since]
    reads = {
        f"mov.pred p, {name};" if "is_" in name else f"mov.u32 r, {name}{'.x' * name.endswith('id')};": name
        for name in names
    }
    assert oldest_targets([*reads], tmp_path) == {line: str(explain_register(n).since) for line, n in reads.items()}
    headers = [
        ".reqnctapercluster 2",
        ".explicitcluster",
        ".maxclusterrank 2",
        ".blocksareclusters .reqntid 1 .reqnctapercluster 1",
    ]
    entries = {f".entry k{index}() {header} {{ ret; }}": header.split()[0] for index, header in enumerate(headers)}
    dates = {entry: str(explain_directive(name).since) for entry, name in entries.items()}
    assert oldest_targets([*entries], tmp_path, opening="") == dates


def test_the_glossary_dates_the_form_that_the_listing_has(tmp_path):
    (tmp_path / "k.ptx").write_text(f"{HEAD.format(100)} {OPENING} min.f32 f, f1, f2, f3; max.f32 f, f1, f2; }}")
    text = view(inspector.inspect(tmp_path / "k.ptx"), "ptx")
    assert re.findall(r"(?m)^(min|max)\.f32 +(\w+)", text) == [("max", "all"), ("min", "sm_100")]


@pytest.mark.parametrize("target", ["75", "80", "89", "90", "100"])
def test_no_sass_opcode_is_made_for_an_older_target_than_its_date(oldest, target, tmp_path):
    taken = [f"sm_{name}" for name in TARGETS[: TARGETS.index(target) + 1] if name.isdigit()]
    lines = [line for line in lines_of("instructions.ptx") if oldest[line] in taken]
    (tmp_path / "k.ptx").write_text("\n".join([HEAD.format(target), OPENING, *lines, "}"]))
    tool("ptxas", "-O0", f"-arch=sm_{target}", "k.ptx", "-o", "k.cubin", cwd=tmp_path)
    opcodes = set(re.findall(r"\*/ +(?:@\S+ )?([A-Z]\w+)", tool("nvdisasm", "-c", "-ndf", "k.cubin", cwd=tmp_path)))
    dates = {opcode: str(since) for opcode in opcodes if (since := explain(opcode, "sass").since)}
    assert {opcode: date for opcode, date in dates.items() if date not in taken} == {}
    assert f"sm_{target}" in dates.values()
