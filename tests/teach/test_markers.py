"""Filling and checking markers, through the command. Most tests share the one compile of TWICE."""

import json
import re
import shutil
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt
from support import CASES, ROOT, cuinspect, tool

import inspector.teach.compile.compiler
from inspector.api import running
from inspector.cli import cli
from inspector.cli.show import show as show_command
from inspector.model.capture import PROBED_VIEWS
from inspector.teach.markers.arguments import show as marker_command

TWICE = """\
__global__ void twice(float *x) {
    float v = x[threadIdx.x];
    x[threadIdx.x] = v * 3.0f;
}
__global__ void other(int *p) { *p = 7; }
void host(float *x) { twice<<<1, 8>>>(x); }
"""
CLOSE = "<!-- /cuinspect -->"


def marker(words):
    return f"<!-- cuinspect {words} -->\n{CLOSE}\n"


def annotate(*arguments):
    return CliRunner().invoke(cli, ["annotate", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def write(tmp_path):
    (tmp_path / "twice.cu").write_text(TWICE)

    def written(text):
        (tmp_path / "doc.md").write_bytes(text.encode(errors="surrogateescape"))
        return tmp_path / "doc.md"

    return written


def filled(document, *options):
    result = annotate(document, *options)
    assert result.exit_code == 0, result.output
    return document.read_text()


def test_the_tutorial_is_fresh():
    result = cuinspect("annotate", "--check", "--json", ROOT / "docs" / "launch-tutorial.md")
    assert result.returncode == 0, f"Run `cuinspect annotate docs/launch-tutorial.md`.\n{result.stdout}{result.stderr}"
    assert [block["status"] for block in json.loads(result.stdout)["blocks"]] == ["fresh"] * 4


def test_a_document_filled_by_an_earlier_release_updates_in_one_run(tmp_path):
    def outside_blocks(text):
        return re.sub(r"(?s)(<!-- cuinspect (?:show|diff).*?-->).*?(<!-- /cuinspect -->)", r"\1\2", text)

    folder = shutil.copytree(CASES / "stored" / "filled", tmp_path / "course")
    stored = (folder / "lesson.md").read_text()
    assert outside_blocks(filled(folder / "lesson.md")) == outside_blocks(stored)
    blocks = json.loads(annotate(folder, "--check", "--json").stdout)["blocks"]
    assert [block["status"] for block in blocks] == ["fresh"] * 6
    assert [path.name for path in folder.glob("*.svg")] == ["lesson-launch-1.svg"]


def test_a_marker_has_every_option_of_show():
    def names(command):
        return {name for param in command.params for name in param.opts if name.startswith("-")}

    assert names(show_command) <= names(marker_command)


def test_an_excerpt_holds_the_instructions_of_its_lines_as_nvcc_writes_them(write, tmp_path):
    text = filled(write(marker("show twice.cu --view ptx -k twice --lines 3 --with-source --explain")))
    ptx = tool("nvcc", "-ptx", "twice.cu", "-o", "/dev/stdout", cwd=tmp_path)
    for opcode in ("mul.f32", "st.global.f32"):
        assert " ".join(re.search(rf"{opcode}.*;", ptx)[0].split()) in text
    assert "ld.global" not in text
    assert "// line 3: x[threadIdx.x] = v * 3.0f;" in text
    assert re.search(r"mul\.f32 .*\n +// Multiplies", text)
    assert re.search(r"\*From line 3 of `twice.cu`, compiled by nvcc 13\.\d+ for sm_75", text)


def test_lines_choose_the_kernels_that_they_define_or_launch(write):
    text = filled(
        write(marker("show twice.cu --view params --lines 5") + marker("show twice.cu --view stub --lines 6"))
    )
    assert re.findall(r"\*\*.*`(twice|other)`", text) == ["other", "twice"]


def test_every_view_and_a_diff_are_filled_from_one_compile(write, monkeypatch):
    compiles = []
    real = inspector.teach.compile.compiler.inspect_listing
    monkeypatch.setattr(
        inspector.teach.compile.compiler, "inspect_listing", lambda *a, **k: compiles.append(a) or real(*a, **k)
    )
    views = next(param for param in show_command.params if param.name == "views").type.choices
    markers = "\n".join(marker(f"show --view {view}") for view in views if view not in ("output", *PROBED_VIEWS))
    markers += marker("diff twice.cu twice.cu") + marker("diff --new-flags= --brief")
    document = write(f'```cuda title="twice.cu"\n{TWICE}```\n\n{markers}')
    result = annotate(document, "--json")
    assert {block["status"] for block in json.loads(result.stdout)["blocks"]} == {"updated"}
    assert len(compiles) == 1
    assert annotate(document, "--check").exit_code == 0


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_no_byte_outside_the_markers_changes(write, tmp_path, ending):
    opening = "<!-- cuinspect show twice.cu --view params -k twice -->"
    original = (
        f"\ufeff---\ntitle: café\n---\nTrailing  \t\n\n1. Item\n\n   {opening}\n   {CLOSE}\n\n"
        f"> {opening}\n> {CLOSE}\n\n- {opening}\n  {CLOSE}\n\n!!! note\n\n    {opening}\n    {CLOSE}\n\n"
        f"<details>\n{opening}\n{CLOSE}\n</details>\n\n```\n{opening}\n```\nno final line end"
    ).replace("\n", ending)
    document = write(original)
    assert annotate(document).exit_code == 0
    first = document.read_bytes()
    text = first.decode(errors="surrogateescape")
    assert re.sub(rf"(?s)({opening}{ending})(?!```).*?([ >]*{CLOSE})", r"\1\2", text) == original
    assert set(re.findall(r"\r\n|\r|\n", text)) == {ending}
    assert re.findall(r"[\r\n]([ >]*)\| Parameter", text) == ["   ", "> ", "  ", "    ", ""]

    moved = shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-moved"))
    assert annotate(moved).exit_code == annotate(moved, "--check").exit_code == 0
    assert (moved / "doc.md").read_bytes() == first


def test_no_break_spaces_separate_a_markers_arguments(write):
    assert "| Parameter" in filled(write(marker("show twice.cu --view params".replace(" ", "\xa0"))))


def test_a_link_stays_a_link_and_the_mode_stays(write, tmp_path):
    document = write(marker("show twice.cu"))
    document.chmod(0o640)
    link = tmp_path / "site" / "link.md"
    link.parent.mkdir()
    link.symlink_to(document)
    assert "twice" in filled(link).partition("-->")[2]
    assert link.is_symlink()
    assert document.stat().st_mode & 0o777 == 0o640
    assert {path.name for path in tmp_path.iterdir()} == {"doc.md", "twice.cu", "site"}


def test_an_edit_made_meanwhile_is_kept(write, monkeypatch):
    document = write(marker("show twice.cu"))
    real = inspector.teach.compile.compiler.inspect_request
    monkeypatch.setattr(
        inspector.teach.compile.compiler, "inspect_request", lambda *a, **k: write("Mine") and real(*a, **k)
    )
    assert "was changed while" in annotate(document).stderr
    assert document.read_text() == "Mine"


def test_a_block_that_would_turn_its_closing_marker_into_code_is_not_written(write):
    original = f"<div>\n    <!-- cuinspect show twice.cu -->\n    {CLOSE}\n</div>\n"
    document = write(original)
    assert f"would not parse once filled: {document}:2: this marker is not closed" in annotate(document).stderr
    assert document.read_text() == original


def test_check_writes_nothing_and_names_the_cause(write, tmp_path):
    document = write("# Title\n" + marker("show twice.cu --view ptx -k other"))

    def complaint():
        before = document.read_bytes()
        result = annotate(document, "--check")
        assert (result.exit_code, document.read_bytes()) == (1, before)
        assert f"{document}:2: stale" in result.stdout
        return result.stdout

    assert "never filled" in complaint()
    fresh = filled(document)
    document.write_text(fresh.replace("ret;", "exit;"))
    assert "edited by hand" in complaint()
    document.write_text(re.sub(r"made with nvcc [\d.]+", "made with nvcc 12.0.76", fresh))
    assert annotate(document, "--check").exit_code == 0  # the same text from another toolkit is still true
    document.write_text(re.sub(r"nvcc [\d.]+\d", "nvcc 12.0", fresh))
    assert "The toolkit changed from nvcc 12.0 to 13." in complaint()
    document.write_text(fresh)
    (tmp_path / "twice.cu").write_text(TWICE.replace("7", "9"))
    assert re.search(r"The source changed\.\n.*?- +mov.u32 %r1, 7;.*\+ +mov.u32 %r1, 9;", complaint(), re.S)


@pytest.mark.parametrize("anchor", [None, "-k other -->\n", "*From ", "<!-- made with", CLOSE])
def test_an_authors_text_inside_a_block_is_never_deleted(write, anchor):
    document = write(marker("show twice.cu --view ptx -k other"))
    if anchor is None:  # the block was never filled
        text = document.read_text().replace(CLOSE, f"My notes.\n\n{CLOSE}")
    elif anchor.endswith("\n"):
        text = filled(document).replace(anchor, f"{anchor}\nMy notes.\n")
    else:
        text = filled(document).replace(anchor, f"My notes.\n\n{anchor}")
    result = annotate(write(text))
    assert (result.exit_code, document.read_text()) == (2, text)
    assert f"did not write, on line {text.splitlines().index('My notes.') + 1}." in result.stderr


@pytest.mark.parametrize("anchor", ["-->\n> <!-- /", "> ```text", "<!-- /cuinspect -->\n\nA block with"])
def test_an_authors_text_in_a_block_of_the_first_release_is_kept(tmp_path, anchor):
    document = shutil.copytree(CASES / "stored" / "filled", tmp_path / "course") / "lesson.md"
    added = {"-": "-->\n> Mine.\n> <!-- /", ">": f"> Mine.\n>\n{anchor}", "<": f"Mine.\n{anchor}"}[anchor[0]]
    text = document.read_text().replace(anchor, added, 1)
    document.write_text(text)
    assert (annotate(document).exit_code, document.read_text()) == (2, text)


def test_a_document_that_is_not_utf8_is_not_filled(write):
    document = write("Caf\udce9\n\n" + marker("show twice.cu"))
    before, result = document.read_bytes(), annotate(document)
    assert (result.exit_code, document.read_bytes()) == (2, before)
    assert "doc.md:1: this file is not UTF-8" in result.stderr


def test_a_hard_link_stays_linked(write, tmp_path):
    document = write(marker("show twice.cu"))
    (tmp_path / "copy.md").hardlink_to(document)
    assert "made with" in filled(document)
    assert document.samefile(tmp_path / "copy.md")


def test_a_block_stays_fresh_when_a_header_with_an_assert_moves(tmp_path):
    folder = tmp_path / "a"
    folder.mkdir()
    (folder / "check.cuh").write_text("#include <cassert>\n__device__ inline void check(int i) { assert(i); }\n")
    listing = '```cuda\n#include "check.cuh"\n__global__ void k(int i) { check(i); }\n```\n'
    (folder / "doc.md").write_text(listing + marker("show --view ptx --view summary"))
    text = filled(folder / "doc.md")
    assert f'[{len("check.cuh") + 1}] = "check.cuh"' in text
    assert "prefix-map" not in text
    assert annotate(folder.rename(tmp_path / "job@2, a longer name"), "--check").exit_code == 0


def test_a_missing_toolkit_is_never_a_pass(write, tmp_path):
    result = annotate(write("No marker at all."), "--check", "--toolkit", tmp_path)
    assert result.exit_code == 2
    assert "nvcc" in result.stderr


def test_an_expected_error_is_quoted_at_the_line_that_the_reader_sees_and_goes_stale(write):
    setup = "<!-- cuinspect setup\n__global__ void k(int *p) {\n    ...\n}\n-->\n"
    document = write(f"{setup}```cpp\nint a = 1;\n*p = a + b;\n```\n" + marker("show --expect-error"))
    text = filled(document)
    assert 'listing.cu(2): error: identifier "b" is undefined' in text
    assert text.count("__global__") == 1
    document.write_text(text.replace("a + b;\n```", "a + 1;\n```", 1))
    result = annotate(document, "--check")
    assert result.exit_code == 1
    assert "expects an error, but listing.cu compiles. The source changed." in result.stdout
    assert annotate(document).exit_code == 2

    document.write_text(document.read_text().replace("--expect-error", "--view ptx --lines 2 --with-source"))
    assert re.search(r"// line 2: \*p = a \+ 1;\n.*st\.global", filled(document), re.S)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("show twice.cu --view ptxx", "'ptxx' is not one of"),
        ("show twice.cu -k thrice", "no kernel 'thrice'. Its kernels: other, twice"),
        ("show twice.cu --view ptx --lines 5-70", "ends at line 6"),
        ("show twice.cu --lines 9-2", "not a line range"),
        ("show twice.cu --view stub --lines 1 -k other", "do not define or launch"),
        ("show gone.cu", "neither a listing of this document nor a file"),
        ("show", "no listing above it"),
        ("show twice.cu -DthreadIdx=", "twice.cu does not compile: "),
        ("show 'twice.cu", "No closing quotation"),
        ("show twice.cu -- -ccbin mine", "`-ccbin mine` is not"),
        ("show twice.cu -- -Xcompiler -fplugin=x.so", "`-Xcompiler -fplugin=x.so` is not"),
        ("show twice.cu '-DA=$(id)'", "`-DA=$(id)` is not"),
        ("show twice.cu --toolkit .", "`--toolkit` is not"),
        ("diff twice.cu --new-toolkit .", "`--new-toolkit` is not"),
        ("diff twice.cu --new-flags=-ccbin=mine", "`-ccbin=mine` is not"),
        ("diff twice.cu -a 80,90 -o page.html", "`-o` is not"),
    ],
)
def test_one_bad_marker_is_named_and_the_document_stays_untouched(write, words, message):
    original = marker("show twice.cu") + marker(words)
    document = write(original)
    result = annotate(document)
    assert result.exit_code == 2
    assert f"{document}:3: " in result.stderr
    assert message in result.stderr
    assert document.read_text() == original


def test_headers_come_from_the_document_and_from_beside_it_with_no_path_quoted(write, tmp_path):
    (tmp_path / "inc").mkdir()
    (tmp_path / "inc" / "one.h").write_text("__device__ int one() { return 1; }\n")
    header = '```cpp title="two.cuh"\n#pragma once\n__device__ int two() { return 2; }\n```\n'
    source = (
        '```cpp\n#include "inc/one.h"\n#include "two.cuh"\n__global__ void k(int *p) { *p = one() + two(); }\n```\n'
    )
    text = filled(write(header + source + marker("show --view summary --view steps")))
    assert {"two.cuh:2", "inc/one.h:1"} <= set(re.findall(r"[\w./]+:\d", text))
    assert tmp_path.name not in text


def test_a_built_file_is_quoted_and_never_run(write, tmp_path):
    tool("nvcc", "-cubin", "-arch=sm_86", "twice.cu", cwd=tmp_path)
    text = filled(write(marker("show twice.cubin --view sass -k twice")))
    assert re.search(r"FMUL.*From `twice.cubin`, read with the tools of nvcc [\d.]+, for sm_86", text, re.S)
    assert "not a source file" in annotate(write(marker("show twice.cubin --view output")), "--run").stderr


def test_a_diff_marker_compares_a_listing_with_a_file(write):
    document = write(f"```cuda\n// new.cu\n{TWICE.replace('* 3.0f', '+ 3.0f')}```\n" + marker("diff twice.cu new.cu"))
    text = filled(document)
    assert "| `twice` | changed, results differ |" in text
    assert re.search(r"- +mul\.f32.*\n(.*\n)?\+ +add\.f32", text)
    assert annotate(document, "--check").exit_code == 0


def test_a_diff_marker_tells_equal_names_apart_and_uses_visible_line_numbers(write, tmp_path):
    (tmp_path / "v1").mkdir()
    (tmp_path / "v1" / "twice.cu").write_text(TWICE)
    setup = "<!-- cuinspect setup\n\n// hidden\n-->\n"
    listing = f'```cuda title="twice.cu"\n{TWICE.replace("= 7", "= 8")}```\n'
    text = filled(write(setup + listing + marker("diff v1/twice.cu twice.cu -k other")))
    assert "*From `v1/twice.cu` and `twice.cu`" in text
    assert "// twice.cu:5  __global__ void other(int *p) { *p = 8; }" in text
    assert "`twice`" not in text


def test_output_takes_run_and_cannot_leave_its_block(write):
    printed = f"````\n{CLOSE}\n<!-- cuinspect show -->\n<b>done</b>\n"
    source = f"#include <cstdio>\nint main() {{ fputs({json.dumps(printed)}, stdout); return 3; }}\n"
    document = write(marker("show say.cu --view output --run '-DUNUSED=a;false' -- -rdc=true"))
    document.with_name("say.cu").write_text(source)
    before = document.read_text()
    assert "doc.md:1: skipped" in annotate(document).stdout
    assert document.read_text() == before

    text = filled(document, "--run")
    assert [token.content for token in MarkdownIt().parse(text) if token.type == "fence"] == [printed]
    assert "status 3" in text
    assert filled(document) == text


def test_without_a_gpu_the_output_comes_from_the_simulator_and_says_so(write, monkeypatch):
    monkeypatch.setattr(running, "has_gpu", lambda: False)
    kernel = '#include <cstdio>\n__global__ void k(float x) { printf("%f\\n", x * x); }'
    listing = f"```cuda\n{kernel}\nint main() {{ k<<<1, 1>>>(5); cudaDeviceSynchronize(); }}\n```\n"
    document = write(listing + marker("show --view output"))
    assert "1 output block could not be checked" in annotate(document, "--check").stderr
    text = filled(document, "--run")
    assert "\n25.000000\n" in text
    assert "simulated" in text


@pytest.mark.parametrize(
    ("body", "message"),
    [("for (;;) pause();", "time limit of 1 s"), ('for (;;) puts("y");', "more than the limit of 64 KB")],
)
def test_a_program_is_stopped_at_its_limits(write, monkeypatch, body, message):
    monkeypatch.setattr(running, "_QUOTED_SECONDS", 1)
    source = f"#include <cstdio>\n#include <unistd.h>\nint main() {{ {body} }}"
    result = annotate(write(f"```c\n{source}\n```\n" + marker("show --view output")), "--run")
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_picture_gets_a_file_that_replaces_only_cuinspects_own(write, tmp_path):
    document = write(marker("show twice.cu --view launch") + marker("show twice.cu --view launch --no-picture"))
    picture = tmp_path / "doc-launch-1.svg"
    assert filled(document).count("](doc-launch-") == 1
    assert [path.name for path in tmp_path.glob("*.svg")] == [picture.name]
    assert "The launch of twice" in ElementTree.parse(picture).getroot()[0].text
    drawn = picture.read_text()
    picture.write_text(drawn.replace("twice", "thrice"))
    assert "doc-launch-1.svg is missing or out of date" in annotate(document, "--check").stdout
    filled(document)
    assert picture.read_text() == drawn

    picture.write_text("<svg/>")
    result = annotate(document)
    assert (result.exit_code, picture.read_text()) == (2, "<svg/>")
    assert "was not written by cuinspect" in result.stderr


def test_a_summary_does_not_name_the_patch_release(write):
    visible = filled(write(marker("show twice.cu"))).partition("<!-- made with")[0]
    assert set(re.findall(r"nvcc \d+((?:\.\d+)+)", visible)) == {
        re.search(r"release \d+(\.\d+)", tool("nvcc", "-V"))[1]
    }
