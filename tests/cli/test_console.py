"""What reaches the terminal, and what happens when the terminal or its user goes away."""

import json
import os
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner
from support import COMMAND

from inspector.cli import cli

CODES = "\x1b[2J\x1b[8m\x9b2J\u202e"
PTX = ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry k() {{ {}; }}\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "a.ptx": PTX.format("ret"),
        "b.ptx": PTX.format("trap"),
        f"{CODES}.ptx": PTX.format("ret"),
        "options.cu": f"// cuinspect: -q{CODES}\n",
        "error.cu": f'#error "{CODES}"\n',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)


@pytest.mark.parametrize(
    "command",
    [
        "show options.cu",
        "report options.cu a.ptx",
        "diff error.cu error.cu",
        f"diff a.ptx {CODES}.ptx",
        f"report a.ptx -o {CODES}.html",
        f"show a.ptx {CODES}",
        f"diff a.ptx a.ptx -o {CODES}",
        f"annotate {CODES}.md",
        f"samples {CODES}",
        f"doctor --toolkit {CODES}",
    ],
    ids=ascii,
)
def test_no_control_code_of_a_file_or_a_name_is_printed(command):
    printed = CliRunner().invoke(cli, command.split(), color=True, catch_exceptions=False).output
    assert "[2J" in printed
    assert not [code for code in ("\x1b[2J", "\x1b[8m", "\x9b", "\u202e") if code in printed]


def test_json_keeps_them_as_escapes():
    printed = CliRunner().invoke(cli, ["show", f"{CODES}.ptx", "--json"]).stdout
    assert printed.isascii()
    assert json.loads(printed)["name"] == f"{CODES}.ptx"


@pytest.mark.parametrize(("command", "status"), [("show a.ptx", 0), ("diff a.ptx b.ptx", 1), ("report a.ptx b.ptx", 0)])
def test_a_closed_stream_or_pipe_leaves_the_status_as_it_is(command, status):
    argv = [*COMMAND, *command.split()]
    closed = subprocess.run(argv, preexec_fn=lambda: os.close(1), stderr=subprocess.PIPE, check=False)
    assert (closed.returncode, closed.stderr) == (status, b"")
    assert subprocess.run(argv, preexec_fn=lambda: os.close(2), check=False).returncode == status
    reading, writing = os.pipe()
    os.close(reading)
    assert subprocess.run(argv, stdout=writing, stderr=writing, check=False).returncode == status
    os.close(writing)


def test_a_hangup_stays_ignored_under_nohup():
    argv = ["nohup", *COMMAND, "report", "a.ptx", "--watch"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            assert process.stdout.readline()
            process.send_signal(signal.SIGHUP)
            os.utime("a.ptx")
            assert process.stdout.readline()
        finally:
            process.terminate()


@pytest.mark.parametrize(("seconds", "printed"), [(0, "cleaned\n"), (600, "")])
def test_a_second_interrupt_lets_cleaning_finish_but_does_not_wait_for_ever(seconds, printed):
    script = f"""
import signal, time
import inspector.cli

@inspector.cli.cli.result_callback()
def interrupted_twice(_):
    try:
        signal.raise_signal(signal.SIGTERM)
    finally:
        signal.raise_signal(signal.SIGTERM)
        time.sleep({seconds})
        print("cleaned")

inspector.cli.main()
"""
    argv = [sys.executable, "-c", script, "samples", "copies"]
    result = subprocess.run(argv, capture_output=True, text=True, timeout=120, check=False)
    assert (result.returncode, result.stdout.partition("\n")[2]) == (130, printed)
