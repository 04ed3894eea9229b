import json
import os
import re
import shutil

import pytest
from support import NVCC, SAMPLES, cuinspect

import inspector
from inspector import InspectorError

KERNEL = "// café\n__global__ void k(int *p) {\n\t*p = 1;\n}\nvoid run(int *p) { k<<<1, 2>>>(p); }\n"


def facts(result):
    document = json.loads(inspector.to_json(result))
    return [document[key] for key in ("functions", "launches", "images", "lines", "diagnostics")]


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + KERNEL.replace("\n", "\r\n").encode(),
        KERNEL.rstrip().encode("latin-1"),
        KERNEL.replace("\n", "\r").encode(),
        KERNEL.replace("café", "核函数 \u2028 \f").encode(),
    ],
    ids=["BOM and CRLF", "Latin-1 with no final newline", "CR", "other scripts and separators"],
)
def test_a_file_as_people_save_it_gives_the_clean_result(tmp_path, content):
    (tmp_path / "kernel.cu").write_bytes(content)
    assert facts(inspector.inspect(tmp_path / "kernel.cu")) == facts(inspector.inspect_source(KERNEL))


def test_utf_16_is_named_as_the_cause(tmp_path):
    (tmp_path / "wide.cu").write_text(KERNEL, encoding="utf-16")
    with pytest.raises(InspectorError, match="UTF-16"):
        inspector.inspect(tmp_path / "wide.cu")


@pytest.mark.parametrize("name", ["-a$(touch ran)`touch ran`,'$HOME é.CU", os.fsdecode(b'caf\xe9 "\\.cu')])
def test_nothing_in_a_name_or_a_macro_is_run(tmp_path, monkeypatch, name):
    folder = tmp_path / 'odd "$(touch ran)`touch ran`, ü'
    (folder / "in,c$").mkdir(parents=True)
    (folder / "in,c$" / "size.h").write_text("constexpr int pair[] = {PAIR};\n")
    (folder / name).write_text(
        '#include "size.h"\n'
        "__global__ void k(int *p) { __shared__ volatile char s[sizeof TEXT + sizeof pair]; s[*p] = 1; }"
    )
    monkeypatch.chdir(tmp_path)
    before = sorted(tmp_path.rglob("*"))
    result = inspector.inspect(folder / name, flags=['-DTEXT="$(touch ran)"', "-DPAIR=1,2", f"-I{folder}/in,c$"])
    assert result.kernels[0].shared_bytes == len("$(touch ran)") + 1 + 8
    assert {frame.at.line for i in result.targets[0].sass[0].instructions for frame in i.origin} == {2}
    assert result.kernels[0].at.file == result.files[0].name
    assert "<h1>" in inspector.to_html(result)
    assert sorted(tmp_path.rglob("*")) == before


def test_accents_in_a_headers_name_keep_its_lines_linked(tmp_path):
    (tmp_path / "é核.cuh").write_text(KERNEL)
    (tmp_path / "main.cu").write_text('#include "é核.cuh"\n')
    result = inspector.inspect(tmp_path / "main.cu")
    assert str(result.kernels[0].at) == "é核.cuh:2"
    assert {frame.at.file for i in result.targets[0].sass[0].instructions for frame in i.origin} == {"é核.cuh"}
    assert result.launches[0].rewritten


def test_shell_syntax_in_a_flag_is_refused():
    with pytest.raises(InspectorError, match="shell"):
        inspector.inspect_source(KERNEL, flags=["-Xcompiler", "$(true)"])


def test_a_source_comment_cannot_name_a_program():
    with pytest.raises(InspectorError, match=r"kernel\.cu:1: `-ccbin"):
        inspector.inspect_source("// cuinspect: -- -ccbin /bin/false\n")


def test_the_same_input_gives_the_same_bytes_in_every_folder(tmp_path):
    text = (
        "#include <cassert>\nnamespace { __global__ void hidden(int *p) { assert(*p == __TIME__[7]); } }\n"
        "static void run(int *p) { hidden<<<1, 1>>>(p); }\n"
    )
    pages = []
    for folder in (tmp_path / "a", tmp_path / "a much longer name"):
        folder.mkdir()
        (folder / "k.cu").write_text(text)
        assert cuinspect("report", folder / "k.cu", "-o", folder / "k.html", "--no-cache", "--", "-G").returncode == 0
        pages.append((folder / "k.html").read_text())
    assert pages[0] == pages[1]
    folders = f"{re.escape(str(tmp_path))}|{re.escape(str(NVCC.parent.parent))}|cuinspect-(?!source)"
    assert not re.search(folders, pages[0])


def test_a_symbolic_link_is_compiled_under_its_own_name(tmp_path):
    (tmp_path / "kernel.cu").symlink_to(shutil.copy(SAMPLES / "01_hello.cu", tmp_path / "target.txt"))
    assert str(inspector.inspect(tmp_path / "kernel.cu").kernels[0].at) == "kernel.cu:5"


def test_flags_from_the_environment_are_shown_and_do_not_override_the_architecture(monkeypatch):
    monkeypatch.setenv("NVCC_APPEND_FLAGS", "-arch=sm_90 -DNAME=renamed")
    result = inspector.inspect_source("__global__ void NAME() {}", archs=["sm_80"])
    assert [(str(target.arch), target.kernels[0].name) for target in result.targets] == [("sm_80", "renamed")]
    assert "NVCC_APPEND_FLAGS" in str(result.notes[0])
