// Each launch is marked with the verdict that it must get on sm_90. Run on a GPU, the file prints what happens.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <sstream>
#include <vector>

#define REPORT() printf("%d %s\n", __LINE__, cudaGetErrorName(cudaGetLastError()))
#define CHECK(call) do { cudaError_t error = (call); if (error != cudaSuccess) puts("refused"); } while (0)
#define DIV_UP(a, b) (((a) + (b) - 1) / (b))
#define POOL(name) __global__ void name() { extern __shared__ char pool[]; pool[threadIdx.x] = 1; }
#define OPT_IN(kernel, bytes) cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes)

__global__ void k() {}
__global__ void takes(int) {}
__global__ void __launch_bounds__(128) bounded() {}
template <int Bound> __global__ void __launch_bounds__(Bound) templated() {}
__global__ void __launch_bounds__(64) overloaded(int) {}
__global__ void overloaded(float) {}
__global__ void __cluster_dims__(2, 1, 1) paired() {}
__global__ void __cluster_dims__(16, 1, 1) crowded() {}
__global__ void odd_static(char *out) {
    __shared__ char flag[3];
    extern __shared__ float4 quads[];
    flag[threadIdx.x % 3] = 1, quads[threadIdx.x].x = 2;
    __syncthreads();
    if (out) *out = flag[out[1]] + quads[out[2]].x;
}
__global__ void hungry(float *data, int rounds) {
    if (!data) return;
    float live[100];
#pragma unroll
    for (int i = 0; i < 100; ++i) live[i] = data[threadIdx.x + 1024 * i];
#pragma unroll 1
    for (int round = 0; round < rounds; ++round)
#pragma unroll
        for (int i = 0; i < 100; ++i) live[i] = live[i] * live[(i + 1) % 100] + 1.0f;
#pragma unroll
    for (int i = 0; i < 100; ++i) data[threadIdx.x + 1024 * i] = live[i];
}
POOL(never) POOL(checked) POOL(maybe) POOL(helped) POOL(lowered) POOL(late) POOL(looped) POOL(greedy) POOL(most)
template <int N> POOL(pooled)

const int WIDE = 2048;
int mutable_global = 2048;
enum { SMALL = 31, NEXT, HUGE_BLOCK = 4096 };
namespace tuned { constexpr int WIDE = 64; void launch() { k<<<1, WIDE>>>(); REPORT(); } }  // ok
namespace shape { constexpr unsigned TILE = 33; }
struct Config { static constexpr int THREADS = 512; };
struct Base { int WIDE = 32; };
struct Derived : Base { void launch() { k<<<1, WIDE>>>(); REPORT(); } };  // ok
struct Member { const int size = 2048; Member() : size(32) {} void launch() { k<<<1, size>>>(); REPORT(); } };  // ok
struct Holder { int &held; };
typedef unsigned char byte;
typedef int &handle;

constexpr int div_up(int a, int b) { return (a + b - 1) / b; }
void by_value(int n) { n = 1; }
void by_reference(int &n) { n = 32; }
void by_alias(handle n) { n = 32; }
template <class T> void forwarded(T &&n) { n = 32; }
void opt_in() { OPT_IN(helped, 65536); }
void defaulted(int threads = 2048) { k<<<1, threads>>>(); REPORT(); }  // ok
template <int WIDE> void hidden_by_template() { k<<<1, WIDE>>>(); REPORT(); }  // ok

void arithmetic() {
    k<<<1, (1 << 10) + 1>>>(); REPORT();  // fails
    k<<<1, 02000>>>(); REPORT();  // ok
    k<<<1, 0x401>>>(); REPORT();  // fails
    k<<<1'000, 1'024>>>(); REPORT();  // ok
    k<<<100 / 256, 256>>>(); REPORT();  // fails
    k<<<-1, 32>>>(); REPORT();  // fails
    k<<<1, -7 / 2 + 4>>>(); REPORT();  // ok
    k<<<1, -7 % 4 + 3>>>(); REPORT();  // fails
    k<<<1, (1ull << 32) + 32>>>(); REPORT();  // ok
    k<<<1, 0u - 4294967264u>>>(); REPORT();  // ok
    k<<<1, (-1 < 1u) ? 32 : 2048>>>(); REPORT();  // fails
    k<<<1, (byte)2080>>>(); REPORT();  // ok
    k<<<1, static_cast<uint8_t>(256)>>>(); REPORT();  // fails
    k<<<1, 1024.9>>>(); REPORT();  // ok
    k<<<ceil(100 / 256.0), 256>>>(); REPORT();  // ok
    k<<<ceil(100 / 256), 256>>>(); REPORT();  // fails
    k<<<1, std::min(4096, 1024)>>>(); REPORT();  // ok
    k<<<1, 257 * sizeof(float)>>>(); REPORT();  // fails
    k<<<1, 64 * sizeof(float4)>>>(); REPORT();  // ok
    k<<<div_up(1000, 256), div_up(2049, 2)>>>(); REPORT();  // fails
    { int n = 1000, b = 256; k<<<DIV_UP(n, b), b>>>(); REPORT(); }  // ok
    { short n = 65536 + 32; k<<<1, n>>>(); REPORT(); }  // ok
    k<<<1, NEXT * NEXT>>>(); REPORT();  // ok
    k<<<1, HUGE_BLOCK>>>(); REPORT();  // fails
    k<<<1, Config::THREADS>>>(); REPORT();  // ok
    k<<<1, dim3(shape::TILE, shape::TILE)>>>(); REPORT();  // fails
}

void shapes(int unknown) {
    { int a = 32, b = 33; dim3 block(a, b); k<<<1, block>>>(); REPORT(); }  // fails
    { int a = 32, b = 32; dim3 block(a * b); k<<<1, block>>>(); REPORT(); }  // ok
    { dim3 block{16, 16}, grid = {100 / block.x, 8 / block.y}; k<<<grid, block>>>(); REPORT(); }  // fails
    { auto block = dim3(8, 8, 16); dim3 copy = block; k<<<1, copy>>>(); REPORT(); }  // ok
    { dim3 block(2048); block.x = 32; k<<<1, block>>>(); REPORT(); }  // ok
    { dim3 block; block.x = 2048; k<<<1, block>>>(); REPORT(); }  // fails
    k<<<unknown, 2048>>>(); REPORT();  // fails
    k<<<dim3(unknown, 65536), 32>>>(); REPORT();  // fails
    k<<<unknown, 32>>>(); REPORT();  // unknown
    k<<<dim3(1, 65535, 2), dim3(1, 1, 64)>>>(); REPORT();  // ok
    k<<<1, dim3(1, 1, 65)>>>(); REPORT();  // fails
    k<<<2147483648u, 1>>>(); REPORT();  // fails
    k<<<1, 32, 1ull << 32>>>(); REPORT();  // unknown
}

void variables() {
    { int n = 2048; by_value(n); printf("#%d\n", n); std::vector<float> v(n); takes<<<1, n>>>(n); REPORT(); }  // fails
    { int n = 2048; n = 32; k<<<1, n>>>(); REPORT(); }  // ok
    { int n = 2048; (n) /= 64; k<<<1, n>>>(); REPORT(); }  // ok
    { int n = 1025; --n; k<<<1, n>>>(); REPORT(); }  // ok
    { int n = 2048; by_reference(n); k<<<1, n>>>(); REPORT(); }  // ok
    { int n = 2048; (by_reference)(n); k<<<1, n>>>(); REPORT(); }  // ok
    { int n = 2048; by_alias(n); k<<<1, n>>>(); REPORT(); }  // ok
    { int n = 2048; forwarded(n); k<<<1, n>>>(); REPORT(); }  // ok
    { int n = 2048; int *p = &n; *p = 32; k<<<1, n>>>(); REPORT(); }  // ok
    { int n = 2048; auto &r = n; r = 32; k<<<1, n>>>(); REPORT(); }  // ok
    { int n = 2048; handle r(n); r = 32; k<<<1, n>>>(); REPORT(); }  // ok
    { int n = 2048; decltype(auto) r = (n); r = 32; k<<<1, n>>>(); REPORT(); }  // ok
    { int n = 2048; Holder h{n}; h.held = 32; k<<<1, n>>>(); REPORT(); }  // ok
    { int n = 2048, m = 32; std::swap(n, m); k<<<1, n>>>(); REPORT(); }  // ok
    { int n = 2048, m = 0; (m ? m : n) = 32; k<<<1, n>>>(); REPORT(); }  // ok
    { int n = 2048; std::ref(n).get() = 32; k<<<1, n>>>(); REPORT(); }  // ok
    { int n = 2048; std::istringstream in("32"); in >> n; k<<<1, n>>>(); REPORT(); }  // unknown
    { int n = 2048; [&] { n = 32; }(); k<<<1, n>>>(); REPORT(); }  // ok
    { int n = 2048; [&]() -> int & { return n; }() = 32; k<<<1, n>>>(); REPORT(); }  // ok
    { int n = 2048; asm("mov $32, %0" : "=r"(n)); k<<<1, n>>>(); REPORT(); }  // unknown
    { int n = 32; for (int i = 0; i < 2; ++i) { k<<<1, n>>>(); REPORT(); n *= 64; } }  // unknown
    { int n = 32; { int n = 0; n = 2048; } k<<<1, n>>>(); REPORT(); }  // ok
    { const int WIDE = 32; k<<<1, WIDE>>>(); REPORT(); }  // ok
    { const int n = 2048; for (int n : {32}) { k<<<1, n>>>(); REPORT(); } }  // ok
    { const int n = 2048; [](int n) { k<<<1, n>>>(); REPORT(); }(32); }  // ok
    { const int n = 2048; [n = 32] { k<<<1, n>>>(); REPORT(); }(); }  // ok
    { const int n = 2048; { auto [n, m] = std::pair(32, 1); k<<<m, n>>>(); REPORT(); } }  // ok
    { const int n = 2048; if (int n = 32) { k<<<1, n>>>(); REPORT(); } }  // ok
    { const int n = 2048; { enum { n = 32 }; k<<<1, n>>>(); REPORT(); } }  // ok
    { using tuned::WIDE; k<<<1, WIDE>>>(); REPORT(); }  // ok
    { const int n = 2048; if (n <= 1024) { k<<<1, n>>>(); REPORT(); } }  // unknown
    k<<<1, WIDE>>>(); REPORT();  // fails
    k<<<1, mutable_global>>>(); REPORT();  // ok
}

void kernels() {
    templated<64><<<1, 128>>>(); REPORT();  // fails
    templated<256><<<1, 128>>>(); REPORT();  // ok
    overloaded<<<1, 128>>>(1); REPORT();  // fails
    overloaded<<<1, 128>>>(1.0f); REPORT();  // ok
    bounded<<<1, dim3(8, 16)>>>(); REPORT();  // ok
    hungry<<<1, 1024>>>(nullptr, 0); REPORT();  // fails
    hungry<<<1, 512>>>(nullptr, 0); REPORT();  // ok
    paired<<<4, 32>>>(); REPORT();  // ok
    paired<<<3, 32>>>(); REPORT();  // fails
    crowded<<<16, 32>>>(); REPORT();  // fails
    odd_static<<<1, 32, 49152 - 16>>>(nullptr); REPORT();  // ok
    odd_static<<<1, 32, 49152 - 15>>>(nullptr); REPORT();  // fails
    { void (*pointer)() = bounded; pointer<<<1, 256>>>(); REPORT(); }  // fails
    { void (*pointer)() = bounded; pointer<<<1, 2048>>>(); REPORT(); }  // fails
    cudaLaunchKernel((void *)k, dim3(1), dim3(2048), nullptr, 0, 0); REPORT();  // fails
    cudaLaunchKernel((void *)k, dim3(1), dim3(1024), nullptr, 0, 0); REPORT();  // ok
}

int main(int argc, char **) {
    tuned::launch(), Derived().launch(), Member().launch(), defaulted(32), hidden_by_template<32>();
    mutable_global = 32;
    arithmetic(), shapes(argc), variables(), kernels();
    never<<<1, 32, 65536>>>(); REPORT();  // fails
    CHECK(OPT_IN(checked, 65536));
    checked<<<1, 32, 65536>>>(); REPORT();  // ok
    checked<<<1, 32, 65537>>>(); REPORT();  // fails
    if (argc > 5) OPT_IN(maybe, 65536);
    maybe<<<1, 32, 65536>>>(); REPORT();  // unknown
    opt_in();
    helped<<<1, 32, 65536>>>(); REPORT();  // ok
    OPT_IN(lowered, 1024);
    lowered<<<1, 32, 2048>>>(); REPORT();  // fails
    late<<<1, 32, 65536>>>(); REPORT();  // fails
    OPT_IN(late, 65536);
    late<<<1, 32, 65536>>>(); REPORT();  // ok
    for (int i = 0; i < 2; ++i) { looped<<<1, 32, 65536>>>(); REPORT(); OPT_IN(looped, 65536); }  // unknown
    OPT_IN(greedy, 1 << 20), cudaGetLastError();
    greedy<<<1, 32, 65536>>>(); REPORT();  // unknown
    OPT_IN(most, 227 * 1024);
    most<<<1, 32, 227 * 1024>>>(); REPORT();  // ok
    most<<<1, 32, 227 * 1024 + 1>>>(); REPORT();  // fails
    OPT_IN(pooled<1>, 65536);
    pooled<1><<<1, 32, 65536>>>(); REPORT();  // ok
    pooled<2><<<1, 32, 65536>>>(); REPORT();  // fails
    return cudaDeviceSynchronize();
}
