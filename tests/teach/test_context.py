"""The context that is supplied to an excerpt. Nothing here runs the compiler."""

from pathlib import Path

import pytest
from support import NVCC

from inspector.teach.listings.code_index import CodeIndex
from inspector.teach.listings.context import ContextBuilder
from inspector.teach.listings.expected_errors import expectation_for
from inspector.teach.listings.matching import find_excerpt
from inspector.teach.listings.structure import Structure
from inspector.teach.read.document import Document


def chapter(*listings):
    return Document(Path("doc.md"), "".join(f"```cpp\n{text}\n```\n" for text in listings))


def builder_for(*listings):
    document = chapter(*listings)
    return ContextBuilder(document, document.listings[-1], CodeIndex([document]), NVCC.parent.with_name("include"))


def supplied(*listings, undefined=None):
    """The text that the last listing is compiled as."""
    return "\n".join(row.text for row in builder_for(*listings).build("listing.cu", undefined).rows)


@pytest.mark.parametrize(
    ("code", "structure"),
    [
        ("template <class... T> __global__ void k(T... t) { f(t...); }", "whole"),
        ("void f(const char *format, ...) { try {} catch (...) {} }", "whole"),
        ("__global__ void __launch_bounds__(64) k() { int x = 1 }", "whole"),
        ('extern "C" __global__ void k() { puts("}..."); }', "whole"),
        ("void f() {};", "whole"),
        ("__global__ void k(int *p) {\n  p[0] = 1\n}", "whole"),
        ('extern "C" {\n#define N 4\n__global__ void k() {}\n}', "whole"),
        ("__global__ void k(double scale, ...);", "`...`"),
        ("__host__ cudaError_t cudaEventCreate(cudaEvent_t *event)", "function signature"),
        ("struct P { int x; };", "whole"),
        ("__constant__ float weights[4] = {1, 2};", "whole"),
        ("int main() { float *p = ...; }", "excerpt"),
        ("__global__ void k() {\n  int i = 0;", "excerpt"),
        ("__global__ void k() {}\nk<<<1, 1>>>();", "excerpt"),
        ("do { s += 1; } while (s < 3);", "excerpt"),
        ("int i = threadIdx.x;", "excerpt"),
        ("dim3 grid(n, m);", "excerpt"),
        ("__global__ void k() {\n  ...\n}", "`...`"),
        ("k<<<...>>>(p);", "`...`"),
        ("  x = 1;\n}", "closes a brace"),
        ("kernelName<<<grid, block>>>(parameterList);", "placeholders"),
        ("cudaError_t cudaFree(void *p)", "function signature"),
    ],
)
def test_a_listings_form_is_told_without_the_compiler(code, structure):
    found = Structure(code)
    assert structure in (found.fragment_reason or ("whole" if found.is_whole else "excerpt"))


def test_a_listing_borrows_the_latest_of_what_it_needs_and_nothing_else():
    entry = "int f(int) { return N; }\nint f(float) { return 0; }\nstruct S { int g() { return f(1); } };"
    last = "int h(int n) { return S().g() + n; }"
    text = supplied("const int N = 1;\nint n = 0;\nvoid unused() {}", entry, "const int N = 2;\nrun(3);", last)
    assert text == f"const int N = 2;\n{entry}\n{last}"


@pytest.mark.parametrize(
    ("code", "declarations"),
    [
        ("cudaMalloc((void **)&p, bytes);", ["float *p", "size_t bytes"]),
        ("cudaStreamCreate(&streams[i]);", ["cudaStream_t *streams", "int i"]),
        ("cudaEventElapsedTime(&ms, start, stop);", ["float ms", "cudaEvent_t start", "cudaEvent_t stop"]),
        ("int blocks = (n + block.x - 1) / block.x;", ["int n", "dim3 block"]),
        ("y[threadIdx.x] = 2.0f * a * x[index[threadIdx.x]];", ["__global__", "float *y", "float *x", "int *index"]),
        ("__global__ void k(double *p) {}\nk<<<1, N>>>(q);", ["double *q", "constexpr int N"]),
        ("cudaGetDeviceProperties(&prop, 0);\nint n = prop.warpSize;", ["cudaDeviceProp prop"]),
        ("__shared__ int s[size];", ["constexpr int size"]),
        ("int i = threadIdx.x;\nint i = blockIdx.x;", ["threadIdx.x;\n{\nint i"]),
        ("gpuErrchk(cudaFree(0));", ["#define gpuErrchk("]),
    ],
)
def test_a_type_is_inferred_from_its_use(code, declarations):
    text = supplied(code, undefined={"gpuErrchk"})
    assert [declaration for declaration in declarations if declaration not in text] == []


def test_a_variable_has_the_type_that_another_listing_gives_it():
    assert "double *data" in supplied("void f(double *data) {}", "data[0] = 1;")


@pytest.mark.parametrize("code", ["x = queue.size();", "auto y = mystery;", "int i = treadIdx.x;"])
def test_a_name_whose_type_cannot_be_inferred_is_not_declared(code):
    head = supplied(code).partition("{")[0]
    assert not any(name in head for name in ("queue", "mystery", "treadIdx"))


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("treadIdx", "threadIdx"),
        ("cudaMaloc", "cudaMalloc"),
        ("h_dtaa", "h_data"),
        ("threadId", None),
        ("block_mm", None),
        ("block_t", None),
        ("h_idata", None),
        ("d_data", None),
    ],
)
def test_a_misspelling_is_told_from_another_name(name, meant):
    assert builder_for("float *h_data;").names.intended_name(name) == meant


@pytest.mark.parametrize(
    ("code", "name", "is_error"),
    [
        ("x[threadidx.x] = 0;", "threadidx", True),
        ("x[threadId.x] = 0;", "threadId", True),
        ("int i = blockIdx.x * blockdim.x;", "blockdim", True),
        ("k<<<n / blockdim.x, blockdim>>>();", "blockdim", False),
        ("int blockSize = 4;\nf(blocksize);", "blocksize", True),
        ("int width = 4;\nf(WIDTH);", "WIDTH", False),
        ("cudaThreadSynchronize();", "cudaThreadSynchronize", True),
        ("cudaGetDeviceProp prop;", "cudaGetDeviceProp", True),
        ("cudaCheckErrors(0);", "cudaCheckErrors", False),
        ("__global__ void k(float *x) { x[idx] = 0; }", "idx", True),
        ("__global__ void k(float *x) { sum += *x; }", "sum", True),
        ("__global__ void k(float *x) { out[0] = *x; }", "out", True),
        ("__global__ void k(float *x) {\n  ...\n  x[idx] = 0;\n}", "idx", False),
        ("__global__ void k(float *x) {\n  // TODO: compute it\n  x[idx] = 0;\n}", "idx", False),
        ("__global__ void k(float *x) { *x = weights[0] * TILE; }", "weights", False),
        ("__global__ void k(float *x) { x[tile_dim] = 0; }", "tile_dim", False),
        ("__global__ void k(float *x) { FOR_EACH(i, 4) x[i] = 0; }", "i", False),
        ("x[idx] = 0;", "idx", False),
        ("__global__ void k(float *x, int n) { x[N] = 0; }", "N", True),
        ("__global__ void k(float *x, int n) { x[N * n] = 0; }", "N", False),
        ("__global__ void k(flaot *x) {}", "flaot", True),
        ("__share__ float s[4];", "__share__", True),
        ("cudaMemcpy(a, b, 4, cudaMemcpyHostToDevise);", "cudaMemcpyHostToDevise", True),
    ],
)
def test_a_mistake_is_told_from_a_name_that_the_program_may_define(code, name, is_error):
    assert bool(builder_for(code).names.explain(name)) == is_error


def test_a_launch_borrows_a_kernel_rather_than_a_device_function():
    kernel = "__global__ void f(int *p) {}"
    assert kernel in supplied(kernel, "__device__ void f(int *p, int i) {}", "f<<<1, 1>>>(p);")


@pytest.mark.parametrize(
    ("excerpt", "rows"),
    [
        ("first(1,2); // another comment\nsecond(3);", {1: 0, 2: 0, 3: 1}),
        ("first(...);\n...\nfourth(5);", {1: 0, 2: 0, 5: 2}),
        ("first(1, 2);\nthird(4);", None),
        ("third(4);\n...\nsecond(3);", None),
        ("third(4);", None),
    ],
)
def test_an_excerpt_is_found_in_its_whole(excerpt, rows):
    whole = "void f() {\n  first(1,  /* one */\n        2);\n  second(3);\n  third(4);\n  fourth(5);\n}"
    assert find_excerpt(excerpt, whole) == rows


@pytest.mark.parametrize(
    ("before", "code", "expectation"),
    [
        ("This will not compile:", "f();", (True, True)),
        ("The code above does not compile, so write:", "f();", (True, False)),
        ("", "f(); // WRONG: a race", (True, False)),
        ("", "f();\n// g();  // compile error", (True, False)),
        ("", "f(); // no compile error here", (False, False)),
    ],
)
def test_only_a_plain_claim_demands_an_error(before, code, expectation):
    document = Document(Path("doc.md"), f"{before}\n\n```cpp\n{code}\n```")
    found = expectation_for(document, document.listings[0], marker_expects_error=False)
    assert (found.is_allowed, found.is_required) == expectation
