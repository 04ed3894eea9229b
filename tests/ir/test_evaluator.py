"""The evaluator, against the same C++ compiled for the host, and against what CUDA defines."""

import ctypes
import random
import subprocess

import pytest
from support import tool

import inspector
from inspector.formats.ptx.module import parse_ptx
from inspector.ir.evaluator.evaluator import Evaluator
from inspector.ir.evaluator.inputs import Budget, Launch, Member, Pointer, Policy
from inspector.ir.evaluator.trace import Call, Doubt
from inspector.ir.evaluator.values import ARGUMENT, DATA, SKIPPED, depends_on, in_lane, lanes_of, signed

FUNCTIONS = 24
SASS_FUNCTIONS = 10
TYPES = ["int", "unsigned", "long long", "U", "short", "unsigned short", "signed char", "unsigned char"]
# None has undefined behaviour, whatever the operands.
FORMS = [
    *(f"(T)((U)A {sign} (U)B)" for sign in "+-*&|^"),
    *(f"(T)((T)A {test} (T)B)" for test in ("<", "<=", "==", "!=", ">")),
    "(T)((T)A / (T)(((U)B & 62) + 1))",
    "(T)((T)A % (T)(((U)B & 62) + 1))",
    "(T)((T)A / 7)",
    "(T)((T)A % 12)",
    "(T)((T)A >> ((U)B & 7))",
    "(T)((U)A << ((U)B & 63))",
    "(T)((U)A >> 5 & 1023)",
    "(T)((long long)(int)A * (int)B >> 32)",
    "least<T>(A, B)",
    "rotated(A, B)",
    "((T)A & 1 ? (T)B : (T)~(U)A)",
    "(T)mixed(A, B)",
]
HELPERS = """
typedef unsigned long long U;
template <class T> BOTH T least(T a, T b) { return a < b ? a : b; }
BOTH unsigned rotated(unsigned a, unsigned n) { return a << (n & 31) | a >> (-n & 31); }
BOTH __attribute__((noinline)) U mixed(U a, short b) { return b < 0 ? a * 3 : a + b; }
"""
KERNELS = r"""
#include <cstdio>
struct Shape { char tag; int stride; int *data; };
__device__ __noinline__ int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
extern "C" {
__global__ void guarded(int *p, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) p[i] = i; }
__global__ void reversed(int *p) {
    __shared__ int cells[64];
    cells[threadIdx.x] = threadIdx.x;
    __syncthreads();
    p[threadIdx.x] = cells[63 - threadIdx.x];
}
__global__ void summed(int *p) {
    int sum = threadIdx.x;
    for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
    p[0] = sum, p[2] = __ballot_sync(~0u, threadIdx.x % 2), p[4] = __syncthreads_count(threadIdx.x < 40);
    p[6] = __shfl_down_sync(~0u, threadIdx.x, 3, 8), p[8] = __shfl_up_sync(~0u, threadIdx.x, 2);
}
__global__ void on_data(int *p, const int *flags) {
    if (flags[0]) p[1] = 1;
    if (flags[threadIdx.x + 1]) p[3] = 2;
    p[5] = 3;
}
__global__ void endless(volatile int *p) { for (;;) p[0] = 1; }
__global__ void long_loop(int *p, int n) {
    unsigned x = 1;
    for (int i = 0; i < n; ++i) x = x * x + i;
    p[threadIdx.x] = x;
}
__global__ void by_struct(Shape shape) { shape.data[threadIdx.x * shape.stride] = shape.tag; }
__global__ void recursive(int *p) { p[threadIdx.x] = factorial(threadIdx.x); }
__global__ void prints() { printf("%d%% of %lld\n", threadIdx.x, -5LL); }
__global__ void overlapping(int4 *a, const short *b, int *out) { *a = {1, 0x70005, 3, 4}; *out = b[3]; }
__global__ void sum_ab(float *p) { p[2] = p[0] * p[1]; }
__global__ void sum_ba(float *p) { float b = p[1]; p[2] = b * p[0]; }
__global__ void quotient(float *p) { p[2] = p[0] / p[1]; }
}
"""


def expression(rng, depth):
    if not depth:
        return rng.choice(["t", "t", "a", "b", "x", "x", str(rng.randrange(-9, 300))])
    form = rng.choice(FORMS).replace("T", rng.choice(TYPES))
    return form.replace("A", "({0})").replace("B", "({1})").format(*(expression(rng, depth - 1) for _ in "AB"))


def random_function(rng, index):
    """Lanes part at its branches and leave its loops at different turns."""
    a, b, c, d, e, f = (expression(rng, rng.choice((1, 2, 2))) for _ in range(6))
    return f"""
extern "C" BOTH U f{index}(int t, int a, long long b) {{
    U x = t, kept[4] = {{1, 2, 3, 4}};
    for (int i = 0, n = ({a}) & 7; i < n; ++i) {{
        if (({b}) & 1) {{ x += {c}; continue; }}
        if ((({d}) & 15) == 3) break;
        kept[x & 3] ^= {e};
        switch (x % 5) {{ case 0: x += 9; break; case 1: x *= 3; break; case 3: return x; default: x ^= i; }}
    }}
    return x * 31 + kept[t & 3] + ({f});
}}"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("evaluator"), random.Random(14)
    functions = HELPERS + "".join(random_function(rng, index) for index in range(FUNCTIONS))
    callers = "".join(
        f'extern "C" __global__ void k{index}(U *p, int a, long long b) {{ *p = f{index}(threadIdx.x, a, b); }}\n'
        for index in range(FUNCTIONS)
    )
    (folder / "device.cu").write_text(f"#define BOTH __device__\n{functions}\n{callers}{KERNELS}")
    (folder / "host.cpp").write_text(f"#define BOTH\n{functions}")
    tool("nvcc", "-ptx", "-w", "-arch=sm_90", "device.cu", cwd=folder)
    subprocess.run(["g++", "-w", "-shared", "-fPIC", "host.cpp", "-o", "host.so"], cwd=folder, check=True)
    return parse_ptx((folder / "device.ptx").read_text()), ctypes.CDLL(str(folder / "host.so"))


@pytest.fixture
def evaluator(built):
    return Evaluator(built[0])


def line(threads, *arguments):
    return Launch((1, 1, 1), (threads, 1, 1), arguments)


def stores(trace):
    return [access for access in trace.accesses if (access.space, access.kind) == ("global", "store")]


def stored(trace, index=None):
    """By thread."""
    chosen = stores(trace) if index is None else [stores(trace)[index]]
    return {thread: in_lane(store.values[0], thread % 32) for store in chosen for thread in store.threads}


@pytest.mark.parametrize("index", range(FUNCTIONS))
def test_integers_are_those_of_the_same_code_on_the_host(built, evaluator, index):
    witness, rng = built[1][f"f{index}"], random.Random(index)
    witness.argtypes, witness.restype = (ctypes.c_int, ctypes.c_int, ctypes.c_longlong), ctypes.c_ulonglong
    for a, b in [(0, 0), (-1, -(2**63)), *((signed(rng.getrandbits(32), 32), rng.getrandbits(63)) for _ in range(3))]:
        launch = line(40, Pointer("p"), a, b)
        assert stored(evaluator.run(f"k{index}", launch)) == {t: witness(t, a, b) for t in range(40)}
        assert stored(evaluator.run(f"k{index}", launch, threads=[37])) == {37: witness(37, a, b)}


def test_an_access_is_a_base_and_an_offset_for_the_lanes_that_pass_the_guard(evaluator):
    launch = Launch((4, 1, 1), (256, 1, 1), (Pointer("p", 8), 1000))
    trace = evaluator.run("guarded", launch, block=(3, 0, 0), threads=range(224, 256))
    (store,) = trace.accesses
    places = [evaluator.addresses.locate(store.address(lane)) for lane in lanes_of(store.mask)]
    assert [(region.name, offset) for region, offset in places] == [("p", 8 + 4 * i) for i in range(992, 1000)]
    assert trace.branches[0].taken == 0xFFFFFF00 and trace.is_complete


def test_shared_memory_holds_what_other_warps_wrote_only_if_they_were_followed(evaluator):
    launch = line(64, Pointer("p"))
    assert stored(evaluator.run("reversed", launch)) == {thread: 63 - thread for thread in range(64)}
    assert set(stored(evaluator.run("reversed", launch, threads=range(32))).values()) == {DATA}


def test_shuffles_and_votes(evaluator):
    trace = evaluator.run("summed", line(64, Pointer("p")))
    first = {s.offset: [in_lane(s.values[0], lane) for lane in range(32)] for s in stores(trace) if not s.warp}
    assert [first[offset][5] for offset in (0, 8, 16)] == [sum(range(32)), 0xAAAAAAAA, 40]
    assert first[24][8:16] == [11, 12, 13, 14, 15, 13, 14, 15]
    assert first[32][:4] == [0, 1, 0, 1]


def test_a_branch_on_data_leaves_doubt_until_its_ways_join(evaluator):
    trace = evaluator.run("on_data", line(32, Pointer("p"), Pointer("flags")))
    assert [store.doubt for store in stores(trace)] == [Doubt.WHETHER, Doubt.WHICH, Doubt.NONE]
    assert not trace.is_complete


def test_an_endless_loop_ends_at_the_budget(evaluator):
    trace = evaluator.run("endless", line(32, Pointer("p")), budget=Budget(steps=1000))
    assert trace.stopped == "it takes more than 1,000 steps"


def test_memory_has_a_budget(evaluator):
    trace = evaluator.run("guarded", line(64, Pointer("p"), 64), budget=Budget(memory=200))
    assert trace.stopped == "it writes more than 200 bytes"


def test_what_follows_a_long_loop_is_reached_by_skipping_turns(evaluator):
    trace = evaluator.run("long_loop", line(32, Pointer("p"), 10**9), budget=Budget(turns=3))
    (store,) = stores(trace)
    assert evaluator.addresses.locate(store.address(2))[1] == 8 and trace.cut_short and not store.doubt
    assert depends_on(in_lane(store.values[0], 2), SKIPPED)


def test_a_struct_is_passed_by_its_members(evaluator):
    shape = {0: Member(1, -2), 4: Member(4, 3), 8: Member(8, Pointer("data"))}
    (store,) = stores(evaluator.run("by_struct", line(32, shape)))
    assert evaluator.addresses.locate(store.address(2))[1] == 24 and store.values == (2**32 - 2,)
    del shape[4]
    assert depends_on(stores(evaluator.run("by_struct", line(32, shape)))[0].address(2), ARGUMENT)


def test_calls_are_followed(evaluator):
    assert list(stored(evaluator.run("recursive", line(7, Pointer("p")))).values()) == [1, 1, 2, 6, 24, 120, 720]


def test_printf_gives_its_format_and_values(evaluator):
    (call,) = (event for event in evaluator.run("prints", line(4)).events if isinstance(event, Call))
    assert (call.format, [in_lane(value, 3) for value in call.arguments]) == ("%d%% of %lld\n", [3, 2**64 - 5])


def test_a_load_sees_the_bytes_of_a_store_through_another_pointer(evaluator):
    assert stored(evaluator.run("overlapping", line(1, Pointer("a"), Pointer("a"), Pointer("out"))), 1) == {0: 7}
    assert stored(evaluator.run("overlapping", line(1, Pointer("a"), Pointer("b"), Pointer("out"))), 1) == {0: DATA}


def test_with_hashes_equal_computations_give_equal_values(built):
    class MadeUp(Policy):
        hashes = True

        def load(self, operation, address, size, epoch):
            return address % 251

    evaluator = Evaluator(built[0], MadeUp())
    ab, ba, other = (stored(evaluator.run(k, line(1, Pointer("p"))))[0] for k in ("sum_ab", "sum_ba", "quotient"))
    assert ab == ba != other and ab >= 0


@pytest.fixture(scope="module")
def machine_code():
    """The same functions. SASS is followed for its addresses, so each kernel makes two of its result."""
    rng = random.Random(14)
    functions = HELPERS + "".join(random_function(rng, index) for index in range(SASS_FUNCTIONS))
    callers = "".join(
        f'extern "C" __global__ void k{index}(volatile char *p, int a, long long b) '
        f"{{ U x = f{index}(threadIdx.x, a, b); p[x >> 32] = 1; p[(unsigned)x] = 1; }}\n"
        for index in range(SASS_FUNCTIONS)
    )
    source = f"#define BOTH __device__\n{functions}\n{callers}"
    return inspector.inspect_source(source, archs=["sm_75", "sm_90", "sm_120"], flags=["-w"]).targets


@pytest.mark.full
@pytest.mark.parametrize("target", range(3))
def test_addresses_in_machine_code_are_those_of_the_same_code_on_the_host(built, machine_code, target):
    code = {function.symbol: function for function in machine_code[target].sass}
    known = 0
    for kernel in machine_code[target].kernels:
        evaluator, witness = Evaluator((code[kernel.symbol], kernel)), built[1]["f" + kernel.symbol[1:]]
        witness.argtypes, witness.restype = (ctypes.c_int, ctypes.c_int, ctypes.c_longlong), ctypes.c_ulonglong
        for a, b in [(-1, -(2**63)), (1234567, 0x123456789ABCDEF)]:
            found = dict.fromkeys(range(32), 0)
            trace = evaluator.run(kernel.symbol, line(32, Pointer("p"), a, b))
            for store in stores(trace):
                for lane in lanes_of(store.mask):
                    found[lane] = found[lane] << 32 | evaluator.addresses.locate(store.address(lane))[1]
            if trace.is_complete and min(found.values()) >= 0:
                assert found == {thread: witness(thread, a, b) for thread in range(32)}, kernel.symbol
                known += 1
    assert known >= SASS_FUNCTIONS  # half of the runs. A division of 16 bits goes through floats, and is unknown
