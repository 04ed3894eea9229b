"""Views of the device code skip the host compile."""

import pytest
from support import CASES, cuinspect

VIEWS = ("--view", "ptx", "--view", "sass", "--view", "resources")
HOST_ERROR = "__global__ void k(int *p) { *p = 1; }\n#ifndef __CUDA_ARCH__\nint broken = undeclared;\n#endif\n"


def test_they_print_the_same_without_the_host_and_the_simulator_and_say_so():
    source = CASES / "pages" / "two_kernels.cu"
    whole = cuinspect("show", source, *VIEWS, "--strict")
    for options in ((), ("--no-cache",)):
        result = cuinspect("show", source, *VIEWS, *options, env={"PYTHONVERBOSE": "1"})
        assert (result.returncode, result.stdout) == (0, whole.stdout)
        assert "The host code was skipped" in result.stderr
        assert "import 'numpy'" not in result.stderr
    assert "skipped" not in whole.stderr


@pytest.mark.parametrize(
    ("options", "status"), [((), 0), (("--strict",), 1), (("--json",), 1), (("--expect-error",), 0)]
)
def test_an_error_in_the_host_code_is_found_by_every_check(tmp_path, options, status):
    (tmp_path / "k.cu").write_text(HOST_ERROR)
    result = cuinspect("show", tmp_path / "k.cu", "--view", "ptx", *options)
    assert (result.returncode, "undeclared" in result.stdout + result.stderr) == (status, bool(options))
