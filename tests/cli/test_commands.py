import json
import os
import pty
import re
import shutil
import subprocess
import sys
import threading
import zipfile

import pytest
from support import COMMAND, ROOT, SAMPLES, cuinspect, view

import inspector
from inspector.api.options import VIEW_NAMES
from inspector.reference.gpus import parse_archs
from inspector.render.views import VIEWS

HELLO = SAMPLES / "01_hello.cu"


@pytest.mark.parametrize("name", VIEWS)
def test_every_view_has_words_for_a_kernel_for_none_and_for_a_failure(name):
    assert name in VIEW_NAMES
    for sample in ("01_hello", "02_host_only", "05_wrong_side"):
        text = view(inspector.inspect(SAMPLES / f"{sample}.cu"), name)
        assert text.strip()
        assert "None" not in text.replace("None of", "")


def test_architectures_are_read_as_people_type_them():
    spellings = ["sm_80", "80", "8.0", "compute_80", "SM80", "A100", "a100", "-arch=sm_80", "rch=sm_80"]
    assert [str(arch) for arch in parse_archs(spellings)] == ["sm_80"]
    assert [str(arch) for arch in parse_archs(["sm_90a,10.0f", "RTX 4090"])] == ["sm_90a", "sm_100f", "sm_89"]


def test_a_kernel_is_chosen_by_pattern():
    result = cuinspect("show", SAMPLES / "11_templates.cu", "-k", "scale<float*", "--json")
    assert [kernel["symbol"] for kernel in json.loads(result.stdout)["images"][0]["kernels"]] == ["_Z5scaleIfLi5EEvPT_"]


def test_a_failed_compile_gives_a_page_and_status_one(tmp_path):
    (tmp_path / "bad.cu").write_text("int main() { return oops; }\n")
    result = cuinspect("report", "bad.cu", "-o", "out/bad.html", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (1, "out/bad.html\n")
    assert "bad.cu:1" in result.stderr
    assert "oops" in (tmp_path / "out" / "bad.html").read_text()


def test_an_expected_error_that_does_not_come_is_a_finding():
    assert cuinspect("show", HELLO, "--expect-error").returncode == 1


def test_files_with_one_name_do_not_collide_and_a_bad_one_costs_only_itself(tmp_path):
    for folder, name in (("a", "first"), ("b", "second")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "index.cu").write_text(f"__global__ void {name}() {{}}\n")
    (tmp_path / "wide.cu").write_text("int x;", encoding="utf-16")
    result = cuinspect("report", ".", "-o", "out", cwd=tmp_path)
    assert result.returncode == 2
    assert "_Z5firstv" in (tmp_path / "out" / "a-index.html").read_text()
    assert "_Z6secondv" in (tmp_path / "out" / "b-index.html").read_text()
    assert "UTF-16" in (tmp_path / "out" / "index.html").read_text()


def test_colour_goes_to_a_terminal_and_not_to_a_pipe():
    ours, theirs = pty.openpty()
    with subprocess.Popen([*COMMAND, "show", HELLO, "--view", "params"], stdout=theirs):
        assert b"\x1b[" in os.read(ours, 4096)
    assert "\x1b" not in cuinspect("show", HELLO, "--view", "params").stdout


def test_a_source_cannot_send_escapes_to_the_terminal():
    assert "\x1b" not in view(inspector.inspect_source("// \x1b]0;title\x07\n"), "split")


def test_a_closed_pipe_and_a_full_disk_bring_no_traceback():
    reading, writing = os.pipe()
    os.close(reading)
    closed = subprocess.run([*COMMAND, "show", HELLO], stdout=writing, stderr=subprocess.PIPE, text=True, check=False)
    assert closed.stderr == ""
    with open("/dev/full", "w") as device:  # noqa: PTH123
        full = subprocess.run([*COMMAND, "show", HELLO], stdout=device, stderr=subprocess.PIPE, text=True, check=False)
    assert (full.returncode, full.stderr) == (2, "cuinspect: No space left on device.\n")


def test_an_ascii_locale_does_no_harm():
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert (
        cuinspect("show", HELLO, "--view=split", env=ascii_only).stdout
        == cuinspect("show", HELLO, "--view=split").stdout
    )


def test_samples_never_overwrite_a_changed_file(tmp_path):
    (tmp_path / HELLO.name).write_text("mine")
    assert cuinspect("samples", tmp_path).returncode == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_help_loads_no_parser():
    probe = "import sys, inspector.cli as c; c.cli(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True).stdout.split()
    assert {"jinja2", "msgspec", "tree_sitter", "pygments"}.isdisjoint(loaded)


def test_the_wheel_holds_the_whole_tree_and_works_outside_it(tmp_path):
    tree = tmp_path / "tree"
    for folder in ("inspector", "templates", "samples"):
        shutil.copytree(ROOT / folder, tree / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    expected = {str(path.relative_to(tree)).removeprefix("inspector/") for path in tree.rglob("*") if path.is_file()}
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tree)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=tree, capture_output=True, check=True
    )
    with zipfile.ZipFile(next((tree / "dist").iterdir())) as wheel:
        assert {n.removeprefix("inspector/") for n in wheel.namelist() if n.startswith("inspector/")} == expected
        wheel.extractall(tmp_path / "installed")
    installed = {"cwd": tmp_path, "env": {"PYTHONPATH": str(tmp_path / "installed")}}
    assert cuinspect("samples", "mine", **installed).returncode == 0
    assert cuinspect("report", "mine/01_hello.cu", **installed).returncode == 0
    assert "vprintf" in (tmp_path / "reports" / "01_hello.html").read_text()


def test_watch_builds_again_when_a_header_appears_or_is_saved(tmp_path):
    (tmp_path / "k.cu").write_text('#include "name.h"\n__global__ void NAME() {}\n')
    argv = [*COMMAND, "report", "k.cu", "-o", "k.html", "--watch"]
    with subprocess.Popen(argv, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        giving_up = threading.Timer(120, process.terminate)
        giving_up.start()
        try:
            assert process.stdout.readline()
            for name in ("first", "other"):
                (tmp_path / "name.h").write_text(f"#define NAME {name}\n")
                while f"_Z5{name}v" not in (tmp_path / "k.html").read_text():
                    assert process.stdout.readline()
        finally:
            giving_up.cancel()
            process.terminate()


def test_nvccs_habits_work_or_are_told_the_way():
    assert "sm_80" in cuinspect("show", HELLO, "-arch", "sm_80").stdout
    assert "after `--`" in cuinspect("show", HELLO, "-std=c++17").stderr
    assert "report, show" in cuinspect(HELLO).stderr
    assert "apply to --view ptx" in cuinspect("show", HELLO, "--explain").stderr


def test_a_page_is_written_into_a_named_pipe_and_not_over_it(tmp_path):
    os.mkfifo(tmp_path / "page.html")
    with subprocess.Popen([*COMMAND, "report", HELLO, "-o", tmp_path / "page.html"]):
        read = subprocess.run(["cat", tmp_path / "page.html"], capture_output=True, timeout=120, check=True)
    assert b"vprintf" in read.stdout
    assert (tmp_path / "page.html").is_fifo()


def test_no_pattern_repeats_a_group_possessively_which_python_before_3_11_5_gets_wrong():
    sources = [path for path in (ROOT / "inspector").rglob("*") if path.suffix in (".py", ".toml")]
    assert [path.name for path in sources if re.search(r"\)(?:[*+?]|\{[\d,]+\})\+", path.read_text())] == []
