"""The magic and the displays, in a notebook that a real kernel executes."""

import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient

SOURCE = "__global__ void one(int *p) { *p = 1; }\n__global__ void two(int *p) { *p = 2; }\n"
CELLS = {
    "load": "%load_ext inspector",
    "views": f"%%cuinspect -a sm_80 --view ptx --view split -k two\n{SOURCE}",
    "refusal": "%%cuinspect --view ptx\n__global__ int k() { return '<b>'; }",
    "misuse": f"%%cuinspect --view nonsense\n{SOURCE}",
    "escapes": "%%cuinspect\n// cuinspect: -q\x1b[2J",
    "unasked run": f"%%cuinspect -a sm_80 --view output\n{SOURCE}",
    "result": f"import inspector\nresult = inspector.inspect_source({SOURCE!r}, name='cell.cu', archs='80')\nresult",
    "picture": "%%cuinspect --view threads\n__global__ void k(int *p) { p[threadIdx.x] = 1; }",
    "help": "%%cuinspect --help\n\n",
    "write": f"%%writefile pair.cu\n{SOURCE}",
    "file": "%cuinspect pair.cu -a sm_80 --view ptx -k two",
    "comparison": "inspector.compare(result, result)",
}


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS.values()])
    folder = tmp_path_factory.mktemp("notebook")
    NotebookClient(notebook, timeout=300, allow_errors=True, resources={"metadata": {"path": folder}}).execute()
    return {name: cell.outputs for name, cell in zip(CELLS, notebook.cells, strict=True)}


def test_the_magic_takes_the_options_of_show(outputs):
    assert outputs["load"] == []
    (shown,) = outputs["views"]
    assert set(shown.data) == {"text/plain", "text/markdown", "text/html"}
    for text in shown.data.values():
        assert "sm_80" in text
        assert "_Z3twoPi_param_0" in text
        assert "_Z3onePi_param_0" not in text


def test_the_line_magic_shows_a_file_and_help_lists_the_options(outputs):
    assert "_Z3twoPi_param_0" in outputs["file"][0].data["text/plain"]
    help_text = outputs["help"][0].data["text/plain"]
    assert "--view" in help_text
    assert "--source-dir" not in help_text


def test_a_picture_has_its_colours_in_an_exported_notebook(outputs, open_page):
    page = open_page(f"<link rel=icon href=data:,><p>Text</p>{outputs['picture'][0].data['text/html']}")
    fills = page.eval_on_selector_all("svg rect", "boxes => boxes.map(box => getComputedStyle(box).fill)")
    assert fills
    assert "rgb(0, 0, 0)" not in fills
    assert page.eval_on_selector("body > p", "p => getComputedStyle(p).marginTop") == "16px"  # the browser's default


def test_a_refused_compile_is_shown_as_text(outputs):
    (shown,) = outputs["refusal"]
    assert "must have a void return type" in shown.data["text/plain"]
    assert "&lt;b&gt;" in shown.data["text/html"]


@pytest.mark.parametrize(("cell", "message"), [("misuse", "'nonsense' is not one of"), ("unasked run", "Add --run")])
def test_a_mistake_is_one_line_with_no_traceback(outputs, cell, message):
    (said,) = outputs[cell]
    assert message in said.text


def test_a_cell_cannot_send_escapes_to_a_terminal(outputs):
    (said,) = outputs["escapes"]
    assert "-q\ufffd[2J" in said.text


@pytest.mark.parametrize("cell", ["result", "comparison"])
def test_a_result_displays_its_page(outputs, open_page, cell):
    page = open_page(outputs[cell][0].data["text/html"])
    assert "cell.cu" in page.frame_locator("iframe").locator("h1").inner_text()


def test_ipython_stays_optional():
    check = "import sys, inspector; inspector.load_ipython_extension; sys.exit('IPython' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
