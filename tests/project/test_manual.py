"""Every example in the manual runs, every link leads somewhere, and the reference leaves nothing out."""

import ast
import inspect
import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest
from support import CASES, NVCC, ROOT, cuinspect, tool

import inspector
from inspector.api.options import VIEW_NAMES
from inspector.cli import cli
from inspector.formats.graph import reachable
from inspector.model.findings import Finding

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCE = """__global__ void add(float *p) {
    p[threadIdx.x] /= 3;
}
extern "C" __global__ void gemm(float *p) { *p = 1; }
void run(float *p) { add<<<1, 32>>>(p); }
"""


def fenced(page, language):
    blocks = re.findall(r"(?ms)^(`{3,})(\w*)\n(.*?)^\1$", page.read_text())
    return [text for _, tag, text in blocks if tag in language]


def commands_of(page):
    lines = [line for text in fenced(page, ("", "sh")) for line in text.splitlines()]
    lines += re.findall(r"(?m)^(?:\| [^|`]+ )?\| `(cuinspect [^`]+)` \|", page.read_text())
    return [line for line in lines if re.match(r"(?:cuinspect|nvcc) (?!.*\[)", line)]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The files that the manual's examples speak of."""
    folder = tmp_path_factory.mktemp("project")
    for name in ("k.cu", "old.cu", "new.cu", "scale.cu", "src/k.cu", "my_project/k.cu", "my_extension/k.cu"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(SOURCE)
    for name in ("chapter.md", "book/one.md", "docs/one.md"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(f"# One\n\n```cuda\n{SOURCE}```\n")
    tool("nvcc", "--keep", "-c", "k.cu", "-o", "libfoo.so", cwd=folder)
    for name in ("libold.so", "libnew.so"):
        shutil.copy(folder / "libfoo.so", folder / name)
    with zipfile.ZipFile(folder / "foo.whl", "w") as wheel:
        wheel.write(folder / "libfoo.so", "foo/libfoo.so")
    for name in ("old.ptx", "new.ptx", "stored.ptx"):
        shutil.copy(folder / "k.ptx", folder / name)
    for name in ("kept", "build"):
        (folder / name).mkdir()
    entry = f'[{{"directory": "{folder}", "file": "src/k.cu", "command": "nvcc -c src/k.cu"}}]'
    (folder / "build" / "compile_commands.json").write_text(entry)
    for words in ("init -q", "add k.cu", "-c user.name=Test -c user.email=test@example.org commit -qm First"):
        subprocess.run(["git", *words.split()], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=lambda page: page.name)
def test_the_commands_run(page, project):
    path = os.pathsep.join([os.path.dirname(sys.executable), str(NVCC.parent), os.environ["PATH"]])  # noqa: PTH120
    for command in commands_of(page):
        line = re.sub(r"/opt/cuda\S+", str(NVCC.parent.parent), command)
        line = line.replace(" --watch --open", "")  # which would never end
        result = subprocess.run(
            line, shell=True, cwd=project, env={**os.environ, "PATH": path}, capture_output=True, text=True, check=False
        )
        may_find = re.match(r"cuinspect (?:diff|runs-on)", command)
        assert result.returncode in ((0, 1) if may_find else (0,)), f"{command}\n{result.stderr}"
        assert "Traceback" not in result.stderr


def test_the_python_examples_run(project, monkeypatch):
    monkeypatch.chdir(project)
    examples = [text for page in PAGES for text in fenced(page, ("python",)) if not text.startswith("%")]
    assert len(examples) >= 2
    for example in examples:
        exec(example, {"inspector": inspector})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./-]+\.(?:md|png|svg))?(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.is_file(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def nodes_in(*patterns):
    paths = [path for pattern in patterns for path in (ROOT / "inspector").glob(pattern)]
    return [node for path in paths for node in ast.walk(ast.parse(path.read_text()))]


def options():
    commands = [cli, *(cli.get_command(None, name) for name in cli.list_commands(None))]
    return [name for command in commands for param in command.params for name in param.opts if name.startswith("-")]


def findings():
    kinds = (getattr(each, "kind", None) for each in reachable([Finding], type.__subclasses__))
    return list(filter(None, kinds))


def json_keys():
    tables = [node for node in nodes_in("render/json/*.py", "teach/output/summary.py") if isinstance(node, ast.Dict)]
    return [key.value for table in tables for key in table.keys if isinstance(key, ast.Constant)]


def python_names():
    functions = filter(inspect.isfunction, (getattr(inspector, name) for name in inspector.__all__))
    return [*inspector.__all__, *(name for function in functions for name in inspect.signature(function).parameters)]


@pytest.mark.parametrize(
    ("heading", "names"),
    [
        ("Options", options),
        ("Views", VIEW_NAMES.split),
        ("Findings", findings),
        ("JSON", json_keys),
        ("Python", python_names),
    ],
)
def test_the_reference_names_all_that_exists(heading, names):
    section = (ROOT / "docs" / "reference.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    spans = re.findall(r"`([^`\n]+)`", section)
    assert names()
    assert set(names()) - set(re.findall(r"[\w-]+", " ".join(spans))) == set()


def test_a_document_stored_by_the_first_release_is_still_filled_and_loses_nothing(tmp_path):
    def own_text(path):
        return re.sub(r"(?s)(<!-- cuinspect show.*?-->).*?(<!-- /cuinspect -->)", r"\1\2", path.read_text())

    stored = CASES / "stored" / "markers-1.md"
    copy = shutil.copy(stored, tmp_path / "chapter.md")
    assert cuinspect("annotate", copy).returncode == 0
    assert own_text(copy) == own_text(stored)
    assert "mul.f32" in copy.read_text()
