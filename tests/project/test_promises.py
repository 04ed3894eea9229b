"""What the first release gave to scripts is still there. `tests/cases/stored/surface-1.json` lists it."""

import inspect
import json

import pytest
from support import CASES, cuinspect, tool

import inspector
from inspector.cli import cli

SOURCE = """__device__ float factor = FACTOR;
__global__ void scale(float *x) { int unused; *x *= factor * 0.3 + FACTOR; }
void go(float *x) { scale<<<1, 32>>>(x); cudaLaunchKernel((void *)scale, 1, 32, nullptr); }
"""
CHAPTER = "```cuda\n__global__ void k() {}\n```\n\n<!-- cuinspect show -->\n<!-- /cuinspect -->\n"
COMMANDS = {
    "show": "show k.cu -DFACTOR=2",
    "show built": "show k.o",
    "diff": "diff k.cu --old-flags=-DFACTOR=2 --new-flags=-DFACTOR=3",
    "runs-on": "runs-on k.o",
    "annotate": "annotate chapter.md",
}
PROMISED = json.loads((CASES / "stored" / "surface-1.json").read_text())


def key_paths(value, prefix=""):
    if isinstance(value, list):
        return {path for item in value for path in key_paths(item, prefix)}
    if not isinstance(value, dict) or prefix.endswith(("blocks_per_sm.", "overhead.")):  # their keys are data
        return set()
    return {path for key, inner in value.items() for path in (prefix + key, *key_paths(inner, f"{prefix}{key}."))}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("surface")
    (folder / "k.cu").write_text(SOURCE)
    (folder / "chapter.md").write_text(CHAPTER)
    tool("nvcc", "-c", "-DFACTOR=2", "k.cu", cwd=folder)
    return folder


@pytest.mark.parametrize("name", COMMANDS)
def test_every_json_key_is_kept(folder, name):
    printed = cuinspect(*COMMANDS[name].split(), "--json", cwd=folder).stdout
    assert set(PROMISED["json"][name].split()) <= key_paths(json.loads(printed))


def test_every_option_and_argument_is_kept():
    for name, options in PROMISED["options"].items():
        assert set(options.split()) <= {option for param in cli.get_command(None, name).params for option in param.opts}
    for name, arguments in PROMISED["arguments"].items():
        assert set(arguments.split()) <= set(inspect.signature(getattr(inspector, name)).parameters)
