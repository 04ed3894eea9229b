"""Past a limit the refusal is clear, under a cap on memory and on CPU time."""

import resource
import subprocess

import pytest
from support import COMMAND

from inspector.toolchain.sources import DEEPEST_NESTING, LARGEST_SOURCE

PTX = ".version 8.0\n.target sm_80\n.entry k() {{ {} }}"


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("huge.cu", lambda: " " * (LARGEST_SOURCE + 1), "32 MB"),
        ("deep.cu", lambda: "void f() {" + "(" * 20 * DEEPEST_NESTING, "limit of 10,000"),
        ("deep.ptx", lambda: PTX.format("{" * 200_000 + "}" * 200_000), "at most 1,000"),
    ],
    ids=["size", "nested source", "nested PTX"],
)
def test_input_past_a_limit_is_refused(tmp_path, name, make, cause):
    (tmp_path / name).write_text(make())
    argv = [*COMMAND, "show", name, "--view", "ptx"]
    result = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, preexec_fn=capped, check=False)
    assert result.returncode == 2
    assert cause in result.stderr


def test_deep_nesting_within_the_limit_is_reported_on(tmp_path):
    value = "(" * 2000 + "1" + ")" * 2000
    (tmp_path / "k.cu").write_text(f"__global__ void k() {{}}\nvoid f() {{ k<<<{value}, 1>>>(); }}")
    assert subprocess.run([*COMMAND, "report", "k.cu"], cwd=tmp_path, capture_output=True, check=False).returncode == 0
