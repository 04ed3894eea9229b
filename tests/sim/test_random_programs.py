"""Seeded random programs, against the same C++ compiled for the host."""

import ctypes
import random
import subprocess

import pytest
from simulation import Device

import inspector
from inspector.lift.functions import lift_function
from inspector.sim.events import Observer
from inspector.sim.images import SassImage
from inspector.sim.launch import Launch
from inspector.sim.memory import Memory
from inspector.sim.simulator import simulate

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


def expression(rng, depth):
    if not depth:
        return rng.choice(["t", "t", "a", "b", "x", "x", str(rng.randrange(-9, 300))])
    form = rng.choice(FORMS).replace("T", rng.choice(TYPES))
    return form.replace("A", "({0})").replace("B", "({1})").format(*(expression(rng, depth - 1) for _ in "AB"))


def random_function(rng, index):
    """Threads diverge at its branches and leave its loop in different iterations."""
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


def random_functions(count):
    rng = random.Random(14)
    return HELPERS + "".join(random_function(rng, index) for index in range(count))


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    folder = tmp_path_factory.mktemp("random")
    (folder / "host.cpp").write_text(f"#define BOTH\n{random_functions(FUNCTIONS)}")
    subprocess.run(["g++", "-w", "-shared", "-fPIC", "host.cpp", "-o", "host.so"], cwd=folder, check=True)
    library = ctypes.CDLL(str(folder / "host.so"))
    functions = [library[f"f{index}"] for index in range(FUNCTIONS)]
    for function in functions:
        function.argtypes, function.restype = (ctypes.c_int, ctypes.c_int, ctypes.c_longlong), ctypes.c_ulonglong
    return functions


def compiled(count, body, **options):
    kernels = "".join(
        f'extern "C" __global__ void k{index}(U *p, int a, long long b) {{ {body.replace("F", f"f{index}")} }}\n'
        for index in range(count)
    )
    return inspector.inspect_source(f"#define BOTH __device__\n{random_functions(count)}\n{kernels}", **options).targets


@pytest.fixture(scope="module", params=["-O3", "-G"])
def ptx(request):
    body = "int t = blockIdx.x * blockDim.x + threadIdx.x; p[t] = F(t, a, b);"
    return compiled(FUNCTIONS, body, archs=["sm_90"], flags=["-w", request.param])[0].ptx


@pytest.mark.parametrize("index", range(FUNCTIONS))
def test_ptx_computes_what_the_host_does(host, ptx, index):
    device, rng = Device(ptx), random.Random(index)
    for a, b in [(0, 0), (-1, -(2**63)), (rng.randrange(-(2**31), 2**31), rng.getrandbits(63))]:
        out = device.array("u8", 80)
        device.run(f"k{index}", 2, 40, out, a, b)
        assert device.read(out) == [host[index](thread, a, b) for thread in range(80)]


class StoredOffsets(Observer):
    def __init__(self):
        self.joined = [0] * 32

    def on_access(self, access):
        if access.space == "global":
            for thread, offset in zip(access.threads.tolist(), access.offsets.tolist(), strict=True):
                self.joined[thread] = self.joined[thread] << 32 | offset


@pytest.fixture(scope="module")
def machine_code():
    """SASS is simulated for its addresses, so each kernel makes two addresses of its result."""
    body = "U x = F(threadIdx.x, a, b); auto c = (volatile char *)p; c[x >> 32] = 1; c[(unsigned)x] = 1;"
    return compiled(SASS_FUNCTIONS, body, archs=["sm_75", "sm_90", "sm_120"], flags=["-w"])


@pytest.mark.full
@pytest.mark.parametrize("target", range(3))
def test_sass_computes_the_addresses_that_the_host_does(host, machine_code, target):
    code = {function.symbol: function for function in machine_code[target].sass}
    exact = 0
    for kernel in machine_code[target].kernels:
        memory = Memory(is_concrete=False)
        image = SassImage(code[kernel.symbol], [(p.offset, p.size) for p in kernel.params], memory, lift_function)
        pointer = memory.allocate("p", None).start
        for a, b in [(-1, -(2**63)), (1234567, 0x123456789ABCDEF)]:
            stores = StoredOffsets()
            if simulate(image, kernel.symbol, Launch((1, 1, 1), (32, 1, 1), (pointer, a, b)), [stores]).is_exact:
                assert stores.joined == [host[int(kernel.symbol[1:])](t, a, b) for t in range(32)], kernel.symbol
                exact += 1
    assert exact >= 2 * SASS_FUNCTIONS - 2
