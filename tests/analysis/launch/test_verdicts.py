import json
from pathlib import Path

import pytest
from support import CASES, SAMPLES, cuinspect

import inspector

MARKED = Path(__file__).with_name("verdicts.cu")


def verdicts(source, **options):
    inspection = inspector.inspect_source(source, **options)
    assert not inspection.failed, inspection.diagnostics
    return [launch.verdict for launch in inspection.launches], inspection


@pytest.fixture(scope="module")
def marked():
    return {launch.at.line: launch.verdict for launch in inspector.inspect(MARKED, archs=["90"]).launches}


def test_every_launch_that_a_gpu_ran_gets_the_gpus_answer():
    results = json.loads((CASES / "gpu/launches.json").read_text())["results"]
    launches = json.loads(cuinspect("show", CASES / "gpu/launches.cu", "-a", "90", "--json").stdout)["launches"]
    expected = {int(line): "ok" if error == "cudaSuccess" else "fails" for line, error in results.items()}
    assert {launch["line"]: launch["verdict"] for launch in launches} == expected


def test_each_marked_launch_gets_its_mark(marked):
    lines = enumerate(MARKED.read_text().splitlines(), start=1)
    assert marked == {number: line.rpartition("// ")[2] for number, line in lines if "REPORT();" in line}


def test_no_verdict_contradicts_the_gpu(marked):
    for line, errors in json.loads(MARKED.with_suffix(".json").read_text())["results"].items():
        outcomes = {"ok" if error == "cudaSuccess" else "fails" for error in errors}
        assert marked[int(line)] == "unknown" or {marked[int(line)]} == outcomes, line


def test_the_geometry_is_spelled_out():
    output = cuinspect("show", SAMPLES / "03_vector_add.cu", "--view", "launch").stdout
    assert "3,907 blocks × 256 threads = 1,000,192 threads, 8 warps per block." in output


def test_a_launch_that_fails_on_one_of_two_architectures_is_unknown_and_a_finding():
    found, inspection = verdicts(
        """__global__ void k() { extern __shared__ char pool[]; pool[threadIdx.x] = 1; }
        int main() {
            cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000);
            k<<<1, 32, 100000>>>();
        }""",
        archs=["75", "80"],
    )
    assert found == ["unknown"]
    assert [(finding.kind, *map(str, finding.archs)) for finding in inspection.findings] == [("launch_fails", "sm_75")]


def test_a_launch_that_constants_rule_out_does_not_fail():
    found, inspection = verdicts(
        """#include <cstdlib>
        __global__ void k() {}
        const int rest = 1024 % 256;
        void chosen() { rest > 0 ? k<<<1, rest>>>() : (void)0; rest && (k<<<1, rest>>>(), 1); }
        void looped() { for (int i = 0; i < rest; i++) k<<<1, rest>>>(); while (rest) k<<<1, rest>>>(); }
        void switched() { switch (rest) { case 0: break; case 1: k<<<1, rest>>>(); default: k<<<1, rest>>>(); } }
        void returned() { if (rest == 0) return; k<<<1, rest>>>(); }
        void exited() { if (!rest) { std::exit(0); } k<<<1, rest>>>(); }
        void reached(int n) {
            if (rest || n) return;
            if (rest) return;
            for (int i = 0; i <= rest; i++) switch (rest) { case 1: break; case 0: k<<<1, rest>>>(); }
        }"""
    )
    assert found == ["unknown"] * 8 + ["fails"]
    assert [finding.at.line for finding in inspection.findings] == [12]


def test_code_that_is_out_of_sight_leaves_the_verdict_open():
    found, _ = verdicts(
        """#define POOL(name) __global__ void name() { extern __shared__ char pool[]; pool[threadIdx.x] = 1; }
        POOL(visible) static POOL(own) static POOL(handed_over)
        __global__ void elsewhere(), twin(float);
        __global__ void __launch_bounds__(32) twin(int) {}
        void prepare(void (*)());
        void launch() {
            prepare(handed_over);
            visible<<<1, 32, 60000>>>();
            own<<<1, 32, 60000>>>();
            handed_over<<<1, 32, 60000>>>();
            elsewhere<<<1, 1024>>>();
            elsewhere<<<1, 1025>>>();
            twin<<<1, 64>>>(1.0f);
        }"""
    )
    assert found == ["unknown", "fails", "unknown", "unknown", "fails", "unknown"]


def test_before_the_device_link_only_small_blocks_are_sure_to_fit():
    found, _ = verdicts(
        """__device__ void helper();
        __global__ void k() { helper(); }
        __global__ void parent() { k<<<1, 2048>>>(); }
        int main() { k<<<1, 256>>>(); k<<<1, 1024>>>(); }""",
        flags=["-rdc=true"],
    )
    assert found == ["fails", "ok", "unknown"]


def test_constants_that_cost_too_much_are_given_up():
    doubling = "".join(f"constexpr int f{n}(int x) {{ return f{n - 1}(x) - f{n - 1}(x); }}\n" for n in range(1, 23))
    found, _ = verdicts(
        f"""constexpr int f0(int x) {{ return x; }}\n{doubling}
        __global__ void k() {{}}
        int main(int, char **) {{ int one = 1; k<<<1, f22(one)>>>(); }}""",
        flags=["-Xcompiler", "-O0"],
    )
    assert found == ["unknown"]


def test_library_overloads_and_variable_templates_are_followed_and_a_device_query_leaves_the_verdict_open():
    found, _ = verdicts(
        """#include <utility>
        using namespace std;
        __global__ void k() {}
        __global__ void swap(int *, int *) {}
        template <int N> constexpr int threads = 32;
        void careful(const cudaDeviceProp &gpu) { if (gpu.major >= 8) k<<<1, 32, 100000>>>(); }
        int main() {
            int n = 2048, m = 32;
            swap(n, m);
            k<<<1, n>>>();
            k<<<1, threads<1> + 1>>>();
        }""",
        archs=["75"],
    )
    assert found == ["unknown", "ok", "ok"]


def test_more_than_48_kb_of_static_shared_memory_leaves_the_opt_in_to_the_driver():
    source = """static __global__ void k(int i) { __shared__ volatile char s[80000]; s[i] = 1; }
    int main() { k<<<1, 32, 1000>>>(0); }"""
    assert verdicts(source, flags=["-gencode", "arch=compute_90a,code=sm_90a"])[0] == ["unknown"]


def test_braces_between_the_chevrons_hide_no_launch_and_spoil_no_other():
    source = """__global__ void k() {}
    void alone() { k<<<{2, 2}, {64, 32}>>>(); }
    void beside() {
      dim3 block(32, 33); unsigned rows = 4; int sizes[][2] = {{1, 2}, {3, 4}};
      k<<<1, block>>>(); k<<< {rows, 1},{8, rows}, 0 >>>(); k<<<1, dim3{8, 8}>>>();
    }"""
    found, inspection = verdicts(source)
    assert found == ["fails", "fails", "ok", "ok"]
    assert inspection.launches[2].configuration == ("{rows, 1}", "{8, rows}", "0")


def test_launching_what_is_no_kernel_is_not_taken_for_a_launch_through_a_pointer():
    inspection = inspector.inspect_source("void f() {} void g(void (*p)()) { f<<<1, 1>>>(); p<<<1, 1>>>(); }")
    assert [launch.kind for launch in inspection.launches] == ["host", "indirect"]


def test_large_clusters_fixed_block_sizes_and_oversized_shared_memory():
    found, inspection = verdicts(
        """__global__ void __cluster_dims__(16) crowded() {}
        __block_size__((128, 1, 1), (2, 1, 1)) __global__ void fixed() {}
        __global__ void pool() { extern __shared__ char bytes[]; bytes[threadIdx.x] = 1; }
        int main() {
            crowded<<<16, 32>>>();
            fixed<<<3>>>();
            pool<<<1, 32, 300 * 1024>>>();
            cudaFuncSetAttribute(pool, cudaFuncAttributeSharedMemoryMode,
                                 cudaSharedMemoryModeAllowOversizedSharedMemory);
            pool<<<1, 32, 300 * 1024>>>();
        }""",
        archs=["107"],
    )
    assert found == ["fails", "unknown", "fails", "unknown"]
    assert "__block_size__" in inspection.launches[1].reason


def test_launches_through_the_runtimes_functions_get_verdicts_and_their_attributes_count():
    source = """__global__ void k() {}
    static void clustered(unsigned blocks, unsigned threads) {
        cudaLaunchAttribute attributes[2];
        attributes[0].id = cudaLaunchAttributePriority, attributes[0].val.priority = 0;
        attributes[1].id = cudaLaunchAttributeClusterDimension, attributes[1].val.clusterDim = {4, 1, 1};
        cudaLaunchConfig_t config = {blocks, threads, 0, 0, attributes, 2};
        cudaLaunchKernelEx(&config, k);
    }
    int main() {
        clustered(8, 32), clustered(6, 32), clustered(8, 2048);
        cudaLaunchCooperativeKernel((void *)k, 2, 2048, nullptr);
    }"""
    found, inspection = verdicts(source, archs=["90"])
    errors = [type(ruling.error).__name__ for ruling in inspection.launches[0].rulings]
    assert (found, errors) == (["unknown", "fails"], ["NoneType", "GridNotMultipleOfCluster", "BlockTooLarge"])
