"""The commands that would run, for flags from every place that can give them. Only `nvcc --dryrun` is run."""

import json
import random
import re
import shlex
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from click.testing import CliRunner
from support import NVCC

from inspector.cli import cli
from inspector.toolchain.compile import build

KERNEL = "__global__ void k() {}\n"
PLACES = ("comment", "marker", "nvcc line", "database")


class PlannedError(Exception):
    """Ends a build before its first step."""


@pytest.fixture
def planned(tmp_path, monkeypatch):
    """Gives the commands for some flags written in one place; none if they are refused."""
    commands = []

    def record(steps, run, workspace):
        words = (run.__self__._argv(step) for step in steps)
        commands[:] = [[word.replace(str(workspace.path), "") for word in argv] for argv in words]
        raise PlannedError

    def plan(place, flags, name="k.cu", folder=tmp_path):
        folder.mkdir(exist_ok=True)
        monkeypatch.chdir(folder)
        line, source = shlex.join(flags), f"./{name}"
        Path(name).write_text(f"// cuinspect: -- {line}\n" * (place == "comment") + KERNEL)
        entry = {"directory": str(folder), "file": name, "arguments": ["nvcc", *flags, "-c", source]}
        Path("compile_commands.json").write_text(json.dumps([entry]))
        below = f"<!-- cuinspect show {line} -->" if place == "marker's own" else f"<!-- cuinspect show -- {line} -->"
        below = f"```sh\nnvcc {line} k.cu\n```" if place == "nvcc line" else f"{below}\n<!-- /cuinspect -->"
        Path("ch.md").write_text(f"```cuda\n// k.cu\n{KERNEL}```\n\n{below}\n")
        arguments = {
            "own": ["show", source, *flags],
            "dashes": ["show", source, "--", *flags],
            "comment": ["show", source],
            "database": ["show", source, "--compile-commands", "."],
        }.get(place, ["annotate", "ch.md", "-o", "ch.html"])
        commands.clear()
        result = CliRunner().invoke(cli, arguments)
        assert isinstance(result.exception, PlannedError | SystemExit | None), result.exception
        return list(commands)

    monkeypatch.setattr(build, "run_commands", record)
    return plan


def macros(argv):
    return [word for before, word in pairwise(argv) if before == "-D"]


@pytest.mark.parametrize("place", ["dashes", *PLACES])
@pytest.mark.parametrize(("flag", "expected"), [("-DN=4,B", ["N=4", "B"]), (r"-DN=1\,2", ["N=1,2"])])
def test_nvccs_flag_is_split_as_nvcc_does(planned, place, flag, expected):
    assert macros(planned(place, [flag])[0]) == expected


@pytest.mark.parametrize("place", ["own", "marker's own"])
@pytest.mark.parametrize(
    "expected",
    [
        ["B", "N=4", "C=3"],
        ["A=1", "B=(2)"],
        ["B", "Y=1,2"],
        ["Y=1,2"],
        ["Y=a,b"],
        ["F(a,b)=f(a=1,b=2)"],
        [r'S="a,b=\n"'],
        ["Q='\"'"],
    ],
    ids=",".join,
)
def test_our_own_option_keeps_a_comma_or_a_backslash_inside_a_value(planned, place, expected):
    assert macros(planned(place, ["-D", ",".join(expected)])[0]) == expected


@pytest.mark.parametrize("macro", ["Y=1,2", "T=tuple<a,b,c>", "F(a,b)=a+b", "Q='\"'"])
def test_a_macro_that_nvcc_would_break_stays_whole(planned, macro):
    assert macros(planned("dashes", [f"-D{macro}"])[0]) == [macro]


@pytest.mark.parametrize("place", ["dashes", *PLACES])
@pytest.mark.parametrize("codes", ['"sm_80,compute_80"', "sm_80,compute_80"], ids=["quoted", "after a shell"])
def test_a_quoted_list_of_codes_is_built(planned, place, codes):
    commands = planned(place, ["-gencode", f"arch=compute_80,code={codes}"])
    (pack,) = (argv for argv in commands if argv[0] == "fatbinary")
    assert re.findall(r"kind=(\w+),sm=(\d+)", " ".join(pack)) == [("elf", "80"), ("ptx", "80")]


@pytest.mark.parametrize("flags", [["-arch", "sm_80"], ["-arch=sm_80"]])
@pytest.mark.parametrize("place", ["own", "marker's own"])
def test_arch_is_also_spelt_as_nvcc_does(planned, place, flags):
    assert "compute_80" in next(argv for argv in planned(place, flags) if argv[0].endswith("cicc"))


def nvccs_macros(flags):
    """The oracle: nvcc's own command, split by a real shell."""
    plan = subprocess.run([NVCC, "--dryrun", "-c", "k.cu", *flags], capture_output=True, text=True, check=True)
    command = next(row[3:] for row in plan.stderr.splitlines() if " -E " in row)
    words = subprocess.run(["sh", "-c", f"printf '%s\\n' {command}"], capture_output=True, text=True, check=True)
    return macros(words.stdout.splitlines())


def test_a_response_file_is_split_as_nvcc_does(planned, tmp_path):
    (tmp_path / "k.rsp").write_text(r"""-DA='c' -DB="x y" -DC=\"a\" -DD="\\\"a b\\\"" -DE=1\\,2 -DF=a\ b -DG="1,H" """)
    assert macros(planned("database", ["-optf", "k.rsp"])[0]) == nvccs_macros(["-optf", "k.rsp"])


def test_macros_are_those_that_nvcc_gives_the_preprocessor(planned):
    rng = random.Random(7)
    parts = ["1", "a", " b", r"\,", ",B=", ",,C=", '"x,y"', r"\"", r"\\\\n", r"\n", "'", "@", "(", "=", "CUINSPECT_0_"]
    flags = ["-DA=" + "".join(rng.choices(parts, k=rng.randint(1, 6))) for _ in range(200)]
    ours = macros(planned("dashes", flags)[0])
    assert ours == nvccs_macros(flags)
    assert len(ours) > len(flags)


# What a file's flags may add to a command, written out here so that it owes nothing to the table.
PAIR = {"-D": r"\w.*", "-U": r"\w+", "-isystem": r"[^-@=$].*", "-include": r"[^-@=$].*"}
SINGLE = {
    "gcc": r"-I[^-@=$].*|-W[\w=+-]+|-O[0-3]|-fmacro-prefix-map=[^,=]+=[^,=]*",
    "ptxas": r"-O[0-3]|--?warn-[\w-]+",
    "fatbinary": r"--cmdline=[\w -]*|--?compress[\w.=-]*",
    "cudafe++": r"--diag_suppress=[\w=]+",
    "cicc": r"--diag_suppress=[\w=]+",
}


def unintended(commands, plain):
    """The words that are neither in the commands without any flag nor allowed above."""
    found = []
    for argv, usual in zip(commands, plain, strict=True):
        spare, words, program = Counter(usual), iter(argv), Path(argv[0]).name
        for word in words:
            if word in PAIR and program == "gcc":
                value = next(words)
                found += [] if re.fullmatch(PAIR[word], value) else [f"{word} {value}"]
            elif spare[word]:
                spare[word] -= 1
            elif not re.fullmatch(SINGLE.get(program, "(?!)"), word):
                found.append(word)
    return found


STARTS = ["-D", "-DA=", "-D ", "-U", "-I", "-I ", "-Ip", "-include ", "-isystem=", "-Xcompiler=-W", "-Xcompiler -Wall"]
STARTS += ["-Xptxas=-warn-", "-Xcudafe=--diag_suppress=", "-Xfatbin=-compress", "-compress-mode=", "-Werror="]
PARTS = [",", ",", '"', "'", "\\", "\\,", "@", "@opts.txt", " ", "=", "p", "-MD", "-wrapper", "notes.txt", "$SYSROOT"]
PARTS += ["CUINSPECT_0_", "CUINSPECT_1_", "CUINSPECT%0", "k.cu", "k.cpp4.ii"]


def random_flags(rng):
    flags = []
    for start in rng.choices(STARTS, k=rng.randint(1, 2)):
        *name, value = start.split(" ")
        flags += [*name, value + "".join(rng.choices(PARTS, k=rng.randint(1, 3)))]
    return flags


@pytest.mark.parametrize("place", PLACES)
def test_no_text_from_a_file_becomes_a_word_that_the_table_did_not_intend(planned, place):
    rng = random.Random(place)
    cases = [
        ["-Ip,-MD,notes.txt,-MT,", "-Xcompiler=-WCUINSPECT_0_"],
        ["-D@opts.txt"],
        [r"-Xcudafe=--diag_suppress=1\,"],
        ["-include", "@opts.txt"],
        ["-DA,@opts.txt", "-UA,@opts.txt"],
        ["-Ip,@opts.txt", "-Xptxas=-warn-CUINSPECT_0_"],
        *(random_flags(rng) for _ in range(60)),
    ]
    plain, applied = planned(place, []), 0
    for flags in cases:
        if commands := planned(place, flags):
            assert not unintended(commands, plain), flags
            assert not any(re.match(r"-W\w*,", word) for argv in commands for word in argv), flags
            applied += commands != plain
    assert applied >= 10


@pytest.mark.parametrize("name", ["CUINSPECT_0_.cu", "CUINSPECT%0.cu", "@k.cu", "-k.cu"])
def test_a_files_name_takes_in_no_flag_and_is_none(planned, name):
    commands = planned("comment", ["-I../elsewhere"], name)
    assert {word for argv in commands for word in argv if "elsewhere" in word} == {"-I../elsewhere"}
    assert not [word for argv in commands for word in argv if word.startswith(("@", "-k"))]


@pytest.mark.parametrize("place", PLACES)
def test_a_folders_name_is_no_list(planned, tmp_path, place):
    folder = tmp_path / 'a,"b" \\,@c'
    preprocess = planned(place, ["-Iabsent"], folder=folder)[0]
    (path,) = (word for word in preprocess if word.startswith("-I") and str(NVCC.parent) not in word)
    assert path == "-Iabsent" or path.endswith(f"/{folder.name}/absent")
