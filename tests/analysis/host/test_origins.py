import pytest

from inspector.analysis.host.origins import Origins
from inspector.source.calls import arguments_of, callee_of
from inspector.source.constants import Constants
from inspector.source.scopes import Scopes
from inspector.source.syntax import Syntax

CHECKED = "do { int e = cudaMalloc((void **)&p, 64); if (e) exit(1); } while (0);"


def origin(body, before=""):
    """Of the argument of `use(...)`, as memory and bytes."""
    syntax = Syntax(f'# 1 "a.cu"\nvoid use(const void *);\n{before}\nint main(int c) {{ {body} }}')
    (call,) = (call for call in syntax.find("call_expression") if callee_of(call) == "use")
    found = Origins(Constants(Scopes(syntax))).of(arguments_of(call)[0])
    return found and (found.memory, found.bytes)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("float *p; int n = 10; cudaMalloc(&p, n * sizeof(float)); use(p);", ("device", 40)),
        (f"float *p = 0; {CHECKED} if (c) use(p); cudaFree(p); p = 0;", ("device", 64)),
        ("float *p; if (cudaMalloc(reinterpret_cast<void **>(&p), c)) return 1; use(p + 1);", ("device", None)),
        ("float *p; cudaMallocManaged(&p, 8); p[0] = 1; float *q = p; use(q);", ("managed", 8)),
        ("float *p; cudaHostAlloc(&p, 8, 2); use(p);", ("pinned", 8)),
        ("float *h, *p; cudaHostGetDevicePointer(&p, h, 0); use(p);", ("mapped", None)),
        ("float *p = (float *)malloc(12); free(p); p = (float *)calloc(2, 8); use(p);", ("pageable", 16)),
        ("auto p = new double[2 + 1]; for (;;) use(p);", ("pageable", 24)),
        ("short a[3][5]; use(a);", ("pageable", 30)),
        ("int x; use(&x);", ("pageable", 4)),
        ("std::vector<float> v(c); use(v.data());", ("pageable", None)),
        ("thrust::device_vector<int> v(3); use(thrust::raw_pointer_cast(&v[0]));", ("device", None)),
    ],
)
def test_a_certain_origin_is_found(body, expected):
    assert origin(body) == expected


@pytest.mark.parametrize(
    "body",
    [
        "float *p = (float *)malloc(4); if (c) cudaMalloc(&p, 4); use(p);",
        "float *p = (float *)malloc(4); c && cudaMalloc(&p, 4); use(p);",
        "float *p = (float *)malloc(4); do { if (c) break; cudaMalloc(&p, 4); } while (0); use(p);",
        "float *p = (float *)malloc(4); while (c) { use(p); cudaMalloc(&p, 4); }",
        "float *p, **q = &p; p = (float *)malloc(4); cudaMalloc(q, 4); use(p);",
        "float *p = (float *)malloc(4), *q; std::swap(p, q); use(p);",
        "float *p = (float *)malloc(4); auto f = [&] { cudaMalloc(&p, 4); }; f(); use(p);",
        "float *p = (float *)malloc(4); again: use(p); cudaMalloc(&p, 4); goto again;",
        "float *p; switch (c) { case 0: cudaMalloc(&p, 4); case 1: use(p); }",
        "float a[4]; cudaHostRegister(a, 16, 0); use(a);",
        "std::vector<float, Managed<float>> v(3); use(v.data());",
        "float *p = new (arena) float[4]; use(p);",
        "float *p; cudaMalloc(&p, 4); p++; use(p);",
    ],
)
def test_an_origin_in_doubt_is_not_given(body):
    assert origin(body) is None


@pytest.mark.parametrize(
    ("before", "body", "expected"),
    [
        ("void f(float *p) { use(p); }", "float *d; cudaMalloc(&d, 4); f(d); f(d);", ("device", 4)),
        ("void f(float *p) { use(p); }", "float *d, h[1]; cudaMalloc(&d, 4); f(d); f(h);", None),
        ("void f(float *p, bool gpu) { if (gpu) use(p); }", "float h[1]; f(h, false);", None),
        ("float *make(int n) { float *p; cudaMalloc(&p, 4 * n); return p; }", "make(1); use(make(3));", ("device", 12)),
        ("void *make(int n) { return malloc(n); }", "void *p = make(c); use(p);", ("pageable", None)),
        ("void *make(int n) { if (n) return pool(n); return malloc(4); }", "use(make(c));", None),
        ("void *make(int n) { return malloc(n); } void *make(long n);", "use(make(4L));", None),
        ("void *make(int n) { return make(n); }", "use(make(4));", None),
        ("float *g;", "cudaMalloc(&g, 4); use(g);", ("device", 4)),
        ("float *g; void f() { g = 0; }", "cudaMalloc(&g, 4); f(); use(g);", None),
        ("__attribute__((managed)) int a[2];", "use(a);", ("managed", 8)),
        ("struct S { void *operator new(size_t); };", "S *p = new S; use(p);", None),
    ],
)
def test_parameters_globals_and_classes(before, body, expected):
    assert origin(body, before) == expected
