"""`diff --run`."""

import json

import pytest
from click.testing import CliRunner

from inspector.cli import cli
from inspector.diff.outputs import compare_outputs
from inspector.model.run import Run

PROGRAM = """#include <cstdio>
// Random data never holds this value, so only the program's own data shows the edit.
__global__ void flag(const int *x, int *y) { y[threadIdx.x] = x[threadIdx.x] * x[threadIdx.x] == 9998244 ? MARK : 0; }
__global__ void twice(int *y) { y[threadIdx.x] = MARK == 1 ? y[threadIdx.x] * 2 : y[threadIdx.x] * 4 / 2; }
int main() {
    int *x, *y;
    cudaMallocManaged(&x, 32 * sizeof(int)), cudaMallocManaged(&y, 32 * sizeof(int));
    for (int i = 0; i < 32; ++i) x[i] = i == 5 ? 3162 : i, y[i] = 0;
    flag<<<1, 32>>>(x, y);
    twice<<<1, 32>>>(y);
    cudaDeviceSynchronize();
    printf("y[5] = %d\\n", y[5]);
}
"""


def test_the_programs_own_data_and_output_are_compared(tmp_path):
    (tmp_path / "k.cu").write_text(PROGRAM)
    words = ["diff", str(tmp_path / "k.cu"), "--old-flags=-DMARK=1", "--new-flags=-DMARK=3", "-a", "90", "--json"]
    result = CliRunner().invoke(cli, [*words, "--run", "--fail-on", "differs"], catch_exceptions=False)
    found = json.loads(result.stdout)
    flag, twice = (kernel["trial"] for kernel in found["kernels"])
    assert (result.exit_code, flag["outcome"], flag["old_value"], flag["new_value"]) == (1, "differs", 1, 3)
    assert (flag["line"], flag["coverage"]) == (3, 1)
    assert twice is None or twice["outcome"] == "agrees"  # it only got other inputs
    assert "`'y[5] = 2'` → `'y[5] = 6'`" in found["steps"][0]["output"]["summary"]


@pytest.mark.parametrize(
    ("old", "new", "outcome", "is_rounding_only"),
    [
        ("sum 10\nKernel time: 1.50 ms", "sum 10\nKernel time: 0.25 ms", "agrees", False),
        ("sum 10.000001", "sum 10.000002", "differs", True),
        ("count 1000001", "count 1000002", "differs", False),
        ("PASSED in 3 ms", "FAILED in 3 ms", "differs", False),
        ("a", "a\nb", "differs", False),
    ],
)
def test_output_is_compared_without_its_timings(old, new, outcome, is_rounding_only):
    change = compare_outputs(*(Run("k.cu", status=0, stdout=text) for text in (old, new)))
    assert (change.outcome, change.is_rounding_only) == (outcome, is_rounding_only)


def test_another_exit_status_differs_and_an_unfinished_run_has_no_outcome():
    outcomes = [compare_outputs(Run("a", status=0), Run("b", status=status)).outcome for status in (0, 1, None)]
    assert outcomes == ["agrees", "differs", None]
