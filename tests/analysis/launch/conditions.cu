// The comment on a launch has its verdict, or its condition.
#include <cstdlib>
#include <vector>
struct Tile { char flag; float4 cells[8][8]; double sum; };
struct alignas(64) Padded { char flag; };
__global__ void k(int n) {}
__global__ void __launch_bounds__(128) bounded() {}
__global__ void pooled(float *p) { extern __shared__ float pool[]; pool[threadIdx.x] = 1; __syncthreads(); *p = pool[1]; }
template <int N> __global__ void __launch_bounds__(N) sized() {}
template <class T> T ceil_div(T a, T b) { return (a + b - 1) / b; }
int up(int a, int b) { return (a % b != 0) ? (a / b + 1) : (a / b); }
__global__ void other(float *p) {}
void choose(void (**to)()) { *to = sized<256>; }
void read(int *to) { *to = rand(); }

void open(int n, int m, int block_size, size_t wide, dim3 whole, const std::vector<float> &v) {
    k<<<(n + block_size - 1) / block_size, block_size>>>(n);  // `block_size` is at least 1 and at most 1,024, and `n` is at least 1
    k<<<n / 256, 256>>>(n);  // `n` is at least 256
    k<<<dim3(up(n, 16), ceil_div(m, 16)), dim3(16, 16)>>>(n);  // `n` is at least 1, and `m` is at least 1 and at most 1,048,560
    k<<<ceil(n / 256.0), 256>>>(n);  // `n` is at least 1
    k<<<ceil(n / 256), 256>>>(n);  // `n` is at least 256
    k<<<1, dim3(n, n)>>>(n);  // `n` is at least 1 and at most 32
    k<<<1, dim3(n, m, 2)>>>(n);  // `n` is at least 1, `m` is at least 1, and `n * m` is at most 512
    k<<<wide, 32>>>(n);  // `wide` is at least 1 and at most 2,147,483,647
    k<<<1, whole>>>(n);  // `whole` has 1 to 1,024 threads, at most 64 along z
    k<<<(v.size() + 31) / 32, 32>>>(n);  // `v.size()` is at least 1
    k<<<n < 64 ? n : 64, 32>>>(n);  // `n` is at least 1
    k<<<1, m ? 128 : 256>>>(n);  // ok
    { short s = n; k<<<s, 32>>>(n); }  // `s` is at least 1
    k<<<max(n, 1), 32>>>(n);  // ok
    bounded<<<1, 2 * n>>>();  // `n` is at least 1 and at most 64
    pooled<<<1, 32, n * sizeof(float)>>>(0);  // `n` is at least 0 and at most 12,288
    { int a = n, blocks = a / 2; a = 7; k<<<blocks, a>>>(n); }  // `n` is at least 2
    { int b = 32; read(&b); k<<<1, b>>>(n); }  // `b` is at least 1 and at most 1,024
    { int b = 32; if (m) b = 2048; k<<<1, b>>>(n); }  // `b` is at most 1,024
    { int b = 32; for (int i = 0; i < 9; i++) { k<<<1, b>>>(n); b *= 2; } }  // unknown
    { int b = 600; b *= 2; k<<<1, b>>>(n); }  // fails
    { dim3 b(8, 8); b.z = 17; k<<<1, b>>>(n); }  // fails
    k<<<1, sizeof(Tile) - 32>>>(n);  // ok
    k<<<1, sizeof(Tile) - 31>>>(n);  // fails
    k<<<1, sizeof(Padded)>>>(n);  // ok
    { void (*f)(float *); if (m) f = pooled; else f = &other; f<<<n, 64>>>(0); }  // `n` is at least 1
    { auto f = m ? bounded : sized<64>; f<<<1, 100>>>(); }  // unknown
    { auto f = bounded; choose(&f); f<<<1, 256>>>(); }  // ok
    { auto f = bounded; f<<<1, 256>>>(); }  // fails
    { const auto f = &sized<64>; f<<<1, 64>>>(); }  // ok
}
unsigned blocks_for(unsigned count) { unsigned whole = count / 64; return count % 64 ? whole + 1 : whole; }
int option(int given) { int value = rand(); return given ? value : 0; }
void scoped(unsigned n, unsigned m) {
    k<<<blocks_for(n * m), 64>>>(0);  // `n` is at least 1 and `m` is at least 1
    int size = option(n);
    k<<<size, 64>>>(0);  // `size` is at least 1
}
static void small(int threads) { k<<<1, threads>>>(0); }  // ok
static void mixed(int threads) { k<<<1, threads>>>(0); }  // unknown
static void guarded(int blocks) { if (blocks > 0) k<<<blocks, 1>>>(0); }  // ok
static void idle(int big) { if (big) k<<<1, 64>>>(0); }  // ok
static void spared(int big) { if (big) k<<<1, 2048>>>(0); }  // unknown
static void escapes(int threads) { k<<<1, threads>>>(0); }  // ok
static void once(int threads) { static int first = threads; k<<<1, first>>>(0); }  // fails
static void relay(int threads) { small(2 * threads); }
template <int N> void paired() { sized<N><<<1, N>>>(); }  // ok
template <class T> void typed() { k<<<1, 200 * sizeof(T)>>>(0); }  // fails
void (*kept)(int) = escapes;

int main() {
    small(32), relay(512);
    mixed(32);
    mixed(2048);
    idle(0), spared(0);
    guarded(0);
    guarded(4);
    escapes(32);
    once(2048);
    paired<32>(), paired<256>(), typed<double>();
    static_assert(sizeof(Tile) == 1056);
}
