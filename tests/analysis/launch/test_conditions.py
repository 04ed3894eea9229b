import json
from pathlib import Path

import pytest
from support import view

import inspector

SOURCE = Path(__file__).with_name("conditions.cu")
BY_POINTER = """struct Smem { float a[24576]; };
__global__ void __launch_bounds__(128) k(float* o) { extern __shared__ float s[];
  s[threadIdx.x] = o[threadIdx.x]; __syncthreads(); o[threadIdx.x] = s[127 - threadIdx.x]; }
void run(int bytes) { cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Smem));
  auto f = k; f<<<1, 128, sizeof(Smem)>>>(nullptr);
  cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  k<<<1, 128, bytes>>>(nullptr); }"""


@pytest.fixture(scope="module")
def inspection():
    return inspector.inspect(SOURCE, archs=["90"])


def test_each_launch_gets_the_answer_in_its_comment(inspection):
    lines = enumerate(SOURCE.read_text().splitlines(), start=1)
    expected = {number: line.rpartition("// ")[2] for number, line in lines if "<<<" in line}
    assert {launch.at.line: launch.condition or launch.verdict for launch in inspection.launches} == expected


def test_a_launch_that_fails_in_one_call_names_that_call(inspection):
    line = SOURCE.read_text().splitlines().index("    mixed(2048);") + 1
    assert line in [
        f.verdict.called_from.line for f in inspection.findings if f.kind == "launch_fails" and f.verdict.called_from
    ]
    assert f"called from conditions.cu:{line}." in view(inspection, "launch")


def test_a_launchs_own_occupancy_counts_its_dynamic_shared_memory():
    result = inspector.inspect_source(BY_POINTER, archs=["90"])
    by_pointer, opted_in = json.loads(inspector.to_json(result))["launches"]
    assert (by_pointer["verdict"], by_pointer["blocks_per_sm"]) == ("ok", 228 * 1024 // (97 * 1024))
    assert (opted_in["condition"], opted_in["blocks_per_sm"]) == ("`bytes` is at least 0 and at most 232,448", None)
    assert "Resident blocks per SM: 2." in view(result, "launch")
