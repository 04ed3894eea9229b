"""What the compilers print, and what cuinspect adds to it."""

import re
import subprocess

import pytest
from support import NVCC, view

import inspector
from inspector.render.views.source.fates import variable_home

WGMMA = r"""#pragma message "building the slow version"
__device__ __forceinline__ void mma(float (&d)[4], long a) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%0,%1,%2,%3}, %4, %4, 1, 1, 1, 0, 0;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(a));
}
extern "C" __global__ void k(float *out, long a, int n) {
    float d[4] = {};
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    for (int i = 0; i < n; i++) {
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        mma(d, a + i);
        d[0] *= 0.5f;
        mma(d, a + i + 2);
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
        asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    }
    for (int j = 0; j < 4; j++) out[j] = d[j];
}
"""
EXTERNS = """struct Tile { float a[64]; };
extern __constant__ float gain[4];
extern __device__ int later;
__device__ int later;
extern __device__ int initialised = 3;
extern "C" __global__ void k(float *x) {
    extern __shared__ Tile tile;
    extern __shared__ float rest[];
    tile.a[threadIdx.x] = rest[threadIdx.x] = x[0] * gain[threadIdx.x % 4] + later++ + initialised++;
    __syncthreads();
    x[1] = tile.a[1] + rest[1];
}
"""


def test_every_message_that_nvcc_prints_is_among_the_diagnostics(tmp_path):
    source = """#warning from the preprocessor
        [[deprecated]] int old();
        __device__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        __global__ void __launch_bounds__(1024, 8) k(int *p) { int unused; *p = fib(*p); }
        #ifdef __CUDA_ARCH__
        __device__ char narrow() { return 1000; }
        #endif
        int main(int count, char **) { if (count < sizeof count) return old(); }"""
    (tmp_path / "k.cu").write_text(source)
    flags = ["-arch=sm_80", "-Xcompiler", "-Wall", "-Xptxas", "-warn-lmem-usage"]
    argv = ["env", "LC_ALL=C", NVCC, "-c", "k.cu", *flags]
    printed = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    messages = set(re.findall(r"warning(?: #\d+-D)? *: (.*)", printed))
    diagnostics = inspector.inspect(tmp_path / "k.cu", flags=flags).diagnostics
    assert {each.message for each in diagnostics} == messages
    assert {each.tool for each in diagnostics} >= {"gcc", "cicc", "ptxas"}


def test_every_message_of_plain_nvcc_is_kept_and_performance_warnings_lead(tmp_path):
    (tmp_path / "k.cu").write_text(WGMMA)
    argv = [NVCC, "-cubin", "-arch=sm_90a", "k.cu"]
    printed = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    inspection = inspector.inspect(tmp_path / "k.cu", archs=["sm_90a"])
    from_ptxas = [each for each in inspection.diagnostics if each.tool == "ptxas"]
    assert [each.message for each in from_ptxas] == re.findall(r"ptxas info +: (.*)", printed)
    assert "gcc" in [each.tool for each in inspection.diagnostics if "slow version" in each.message]
    (serialized,) = (each for each in from_ptxas if "serialized" in each.message)
    assert (serialized.severity, serialized.at.line) == ("warning", 3)
    summary = view(inspection, "summary")
    assert summary.index("serialized") < summary.index("slow version")


@pytest.mark.parametrize(("flags", "expected"), [([], {"gain", "tile"}), (["-rdc=true"], set())])
def test_an_extern_variable_that_nvcc_makes_static_is_not_called_extern(flags, expected):
    variables = inspector.inspect_source(EXTERNS, archs=["90"], flags=flags).variables
    assert {variable.name for variable in variables if variable.is_made_static} == expected
    homes = {variable.name: variable_home(variable) for variable in variables}
    assert homes["rest"].startswith("dynamic shared memory")
    assert ("-rdc=true" in homes["gain"]) == ("gain" in expected)


def test_a_host_lambda_has_no_device_fate_with_relaxed_constexpr():
    source = "__global__ void k() {}\nvoid run() { [&] { k<<<1, 1>>>(); }(); }"
    functions = inspector.inspect_source(source, flags=["--expt-relaxed-constexpr"]).functions
    assert [function.device for function in functions if function.name is None] == [()]


def test_an_error_that_a_macro_causes_names_the_macro():
    source = """#define __CUDA_NO_HALF_CONVERSIONS__
        #include <cuda_fp16.h>
        __global__ void add(__half2 *a) { a[0] = a[1] + a[2]; }
        __global__ void scale(__half *a) { a[0] = a[1] * a[2]; }
        __global__ void convert(__half *a, float *f) { f[0] = a[0]; }
        __global__ void unrelated(__half *a) { a[0] = missing; }"""
    flags = ["-D__CUDA_NO_HALF2_OPERATORS__", "-D", "__CUDA_NO_HALF_OPERATORS__"]
    errors = inspector.inspect_source(source, flags=flags).errors
    assert [error.hint and error.hint.split("`")[1] for error in errors] == [
        "__CUDA_NO_HALF2_OPERATORS__",
        "__CUDA_NO_HALF_OPERATORS__",
        "__CUDA_NO_HALF_CONVERSIONS__",
        None,
    ]


def test_a_missing_header_names_the_library_that_has_it():
    (error,) = inspector.inspect_source("#include <cudnn_of_no_release.h>").errors
    assert "pip install nvidia-cudnn" in error.hint
