"""A command that would cost the user a file is refused, and leaves the folder as it was."""

import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from support import CASES, SAMPLES

from inspector.cli import cli

PTX = ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry k() { ret; }\n"  # it needs no compile
OPEN, CLOSE = "<!-- cuinspect show a.ptx -->", "<!-- /cuinspect -->"
SITES = ["report a.ptx b.ptx -o site", "annotate a.md b.md -o site"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("site").mkdir()
    for name in "ab":
        Path(f"{name}.ptx").write_text(PTX)
        Path(f"{name}.md").write_text(f"# Title\n\n{OPEN}\n{CLOSE}\n")


def run(command):
    return CliRunner().invoke(cli, command.split(), catch_exceptions=False)


def refusal(command):
    def snapshot():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    before = snapshot()
    result = run(command)
    assert (result.exit_code, snapshot()) == (2, before)
    return result.stderr


@pytest.mark.parametrize("command", SITES)
@pytest.mark.parametrize("name", ["site/index.html", "site/b.html"])
@pytest.mark.parametrize("text", ["<!doctype html>\n<title>Notes · cuinspect</title>", ""], ids=["lookalike", "empty"])
def test_a_chosen_name_does_not_replace_the_users_file(command, name, text):
    Path(name).write_text(text)
    assert f"{name} is not a page that cuinspect wrote" in refusal(command)


@pytest.mark.parametrize("command", SITES)
@pytest.mark.parametrize("target", ["../a.md", "../nothing"])
def test_a_chosen_name_is_not_written_through_a_link(command, target):
    Path("site/b.html").symlink_to(target)
    assert "site/b.html is a symbolic link" in refusal(command)


def test_nor_is_a_chosen_folder_or_a_sample():
    Path("part").mkdir()
    Path("part/c.md").write_text("# C")
    Path("site/part").symlink_to("..")
    assert "site/part is a symbolic link" in refusal("annotate a.md part/c.md -o site")
    Path("site/01_hello.cu").symlink_to("../nothing")
    assert "Nothing was copied" in refusal("samples site")


@pytest.mark.parametrize("command", SITES)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_pages_of_this_release_and_the_first_are_replaced_and_keep_their_mode(command, ending):
    index = Path("site/index.html")
    index.write_text((CASES / "stored" / "page-1.html").read_text(), newline=ending)
    index.chmod(0o640)
    assert run(command).exit_code == run(command).exit_code == 0
    assert 'href="b.html"' in index.read_text()
    assert index.stat().st_mode & 0o777 == 0o640


def test_a_chosen_name_replaces_only_the_page_of_the_same_source():
    for student in ("s1", "s2"):
        Path(student).mkdir()
        Path(student, "k.ptx").write_text(PTX.replace("k()", f"by_{student}()"))
        Path(student, "c.md").write_text("# C")
    written = [run(f"report {student}/k.ptx -o site").stdout.strip() for student in ("s1", "s2", "s1", "s2")]
    assert written == ["site/k.html", "site/k-2.html"] * 2
    assert "by_s1" in Path("site/k.html").read_text()
    assert run("annotate s1/c.md -o site").exit_code == 0
    assert "site/c.html is the page of another source" in refusal("annotate s2/c.md -o site")


def test_nor_does_it_replace_a_page_that_the_user_named_unless_that_is_of_the_same_source():
    run("report a.ptx -o site/a.html")
    run("report a.ptx -o site/b.html")
    assert [run(f"report {name}.ptx -o site").stdout.strip() for name in "ab"] == ["site/a.html", "site/b-2.html"]


@pytest.mark.parametrize("command", ["report a.ptx", "diff a.ptx a.ptx --raw", "annotate a.md"])
def test_a_file_that_the_user_names_is_replaced_through_its_link(command):
    Path("mine").write_text("mine")
    Path("out.html").symlink_to("mine")
    assert run(f"{command} -o out.html").exit_code == 0
    assert Path("out.html").is_symlink()
    assert Path("mine").read_text().startswith("<!doctype html>")


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize(
    ("command", "file"),
    [("report a.ptx", "a.ptx"), ("diff a.ptx b.ptx", "b.ptx"), ("annotate a.md", "a.md"), ("annotate a.md", "a.ptx")],
)
def test_an_input_is_never_the_output(link, command, file):
    link(file, "out.html")
    assert f"{file}, which is an input" in refusal(f"{command} -o out.html")


@pytest.mark.parametrize("command", ["report k.cu", "diff k.cu k.cu"])
def test_nor_is_a_header(command):
    Path("k.cu").write_text('#include "k.html"\n')
    shutil.copy(SAMPLES / "01_hello.cu", "k.html")
    assert "k.html, which is an input" in refusal(f"{command} -o k.html")


@pytest.mark.parametrize("command", ["annotate a.md", "report a.ptx"])
def test_a_forgotten_o_writes_nothing(command):
    assert "Cannot read out.html" in refusal(f"{command} out.html")
    Path("out.html").write_text("<p>")
    assert "put -o before its name" in refusal(f"{command} out.html")


@pytest.mark.parametrize(
    "slip",
    [
        "<!-- cuinpsect show b.ptx -->",
        "<!-- cuinspect shwo b.ptx -->",
        "<!-- cu-inspect: shwo -->",
        "<!-- show b.ptx -->",
        "<!--\ncuinspectshow b.ptx\n-->",
        "<!- cuinspect show b.ptx ->",
        "<-- cuinspect show b.ptx -->",
        "<!— cuinspect show b.ptx —>",
        "cuinspect show b.ptx -->",
        "    <!-- cuinspect show b.ptx -->",
        "See <!-- cuispect show b.ptx -->",
    ],
)
def test_prose_before_a_misspelt_marker_is_not_taken_for_a_block(slip):
    Path("a.md").write_text(f"{OPEN}\n\nMy prose.\n\n{slip}\n{CLOSE}\n")
    message = refusal("annotate a.md")
    assert "a.md:1: this marker is not closed" in message
    assert "line 5 " in message


def test_nor_is_prose_between_two_filled_blocks_that_lost_their_inner_markers():
    run("annotate a.md")
    filled = Path("a.md").read_text()
    Path("a.md").write_text(filled.replace(CLOSE, "\nMy prose.") + filled.replace(OPEN, ""))
    assert "a block ends on line" in refusal("annotate a.md")


def test_an_authors_note_in_a_block_is_not_filled_over():
    Path("a.md").write_text(f"{OPEN}\n<!-- TODO -->\nTo come: `{OPEN}`\n\n```\n{OPEN}\n```\n{CLOSE}\n")
    assert "a.md:" in refusal("annotate a.md")


@pytest.mark.parametrize("command", ["annotate a.md", "annotate a.md -o a.html"])
def test_a_chapter_that_is_not_utf8_is_refused(command):
    Path("a.md").write_bytes(f"# Title\r\n\r\nUn café\r\n\r\n{OPEN}\r\n{CLOSE}\r\n".encode("cp1252"))
    assert "a.md:3: this file is not UTF-8: column 7 has the byte 0xE9" in refusal(command)


def test_the_report_of_a_source_that_is_not_utf8_says_so():
    Path("k.cu").write_bytes("#error café\n".encode("cp1252"))
    assert "k.cu:1: this file is not UTF-8" in run("report k.cu").stderr


@pytest.mark.parametrize("command", ["show", "report", "diff a.ptx", "runs-on"])
@pytest.mark.parametrize(
    ("name", "advice"),
    [("k.py", "inspect_source"), ("k.IPYNB", "%%cuinspect"), ("k.MD", "annotate"), ("k.rst", "annotate")],
)
def test_what_is_not_cuda_is_told_the_right_command(command, name, advice):
    Path(name).write_text("text\n")
    assert advice in refusal(f"{command} {name}")
