#include <cassert>
#include <cstdio>

struct Shape { char tag; int stride; int *data; };
struct Animal { __device__ virtual int legs() const = 0; };
struct Bird : Animal { __device__ int legs() const override { return 2; } };
struct Dog : Animal { __device__ int legs() const override { return 4; } };

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ __noinline__ int legs_of(const Animal *animal) { return animal->legs(); }
__device__ __noinline__ int exchange(int *cells, int value) {
    cells[threadIdx.x] = value;
    __syncthreads();
    return cells[blockDim.x - 1 - threadIdx.x];
}
__constant__ int primes[4] = {2, 3, 5, 7};
__device__ int counter = 10;
__device__ int *counter_pointer = &counter;

extern "C" {
__global__ void guarded(int *p, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) p[i] = i; }
__global__ void indexes(int *p) {
    int block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
    int thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    int i = block * blockDim.x * blockDim.y * blockDim.z + thread;
    p[i] = i;
}
__global__ void reversed(int *p) {
    extern __shared__ int cells[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    p[i] = exchange(cells, i);
}
__global__ void uneven_sums(int *p) {
    __shared__ int total;
    if (threadIdx.x >= 50) return;
    if (threadIdx.x == 0) total = 0;
    for (int round = 0; round <= blockIdx.x; ++round) {
        __syncthreads();
        atomicAdd(&total, threadIdx.x);
    }
    __syncthreads();
    p[blockIdx.x] = total;
}
__global__ void votes(int *p) {
    int sum = threadIdx.x, *own = p + 7 * threadIdx.x;
    for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
    own[0] = sum, own[1] = __ballot_sync(~0u, threadIdx.x % 2), own[2] = __syncthreads_count(threadIdx.x < 40);
    own[3] = __shfl_down_sync(~0u, threadIdx.x, 3, 8), own[4] = __shfl_up_sync(~0u, threadIdx.x, 2);
    own[5] = __match_any_sync(~0u, threadIdx.x / 4), own[6] = __reduce_max_sync(~0u, 5 - (int)threadIdx.x);
}
__global__ void shuffle_across_branches(volatile int *p) {
    if (threadIdx.x % 2) p[threadIdx.x] = __shfl_xor_sync(~0u, 100 + threadIdx.x, 1);
    else { p[threadIdx.x] = -1; int got = __shfl_xor_sync(~0u, threadIdx.x, 1); p[threadIdx.x] = got + p[32]; }
}
__global__ void producer_consumer(int *p) {
    __shared__ int cells[32];
    if (threadIdx.x >= 32) { cells[threadIdx.x - 32] = 2 * threadIdx.x; asm volatile("bar.arrive 1, 64;" ::: "memory"); }
    else { asm volatile("bar.sync 1, 64;" ::: "memory"); p[threadIdx.x] = cells[threadIdx.x]; }
}
__global__ void tickets(int *next, int *p, float *sum, int *highest) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    p[atomicAdd(next, 1)] = 1;
    atomicAdd(sum + i % 3, 0.5f);
    for (int seen = *highest, old; seen < i && (old = atomicCAS(highest, seen, i)) != seen;) seen = old;
}
__global__ void locked(int *lock, volatile int *count) {
    while (atomicCAS(lock, 0, 1)) {}
    *count = *count + 1;
    __threadfence();
    atomicExch(lock, 0);
}
__global__ void waits_for_last_block(volatile int *flag, int *p) {
    if (blockIdx.x == gridDim.x - 1) *flag = 7;
    if (blockIdx.x == 0) { while (!*flag) {} *p = *flag; }
}
__global__ void waits_forever(volatile int *flag) { while (!*flag) {} }
__global__ void endless(volatile int *p) { for (;;) p[0] = 1; }
__global__ void calls(int *p) {
    Bird bird;
    Dog dog;
    p[threadIdx.x] = 10 * fibonacci(threadIdx.x) + legs_of(threadIdx.x % 2 ? (Animal *)&bird : &dog);
}
__global__ void variables(int *p) { p[threadIdx.x] = primes[threadIdx.x] + atomicAdd(counter_pointer, 0); }
__global__ void by_struct(Shape shape) { shape.data[threadIdx.x * shape.stride] = shape.tag; }
__global__ void prints() { printf("%d%% %5.2f|%-4s|%04x %lld\n", threadIdx.x, 0.5f, "ab", 255, -5LL); }
__global__ void asserts(int n) { assert(threadIdx.x < n); }
__global__ void at_offset(char *p, long offset) { *(int *)(p + offset) = 1; }
__global__ void samples_texture(cudaTextureObject_t texture, float *p) { p[0] = tex1D<float>(texture, 0.f), p[2] = 1; }
__global__ void serial_add(const float *x, float *y, int n) { for (int i = 0; i < n; ++i) y[i] += x[i]; }
__global__ void copies(const int *source, int *p) {
    __shared__ int cells[2];
    unsigned first = __cvta_generic_to_shared(cells);
    cells[0] = cells[1] = -1;
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.commit_group;" :: "r"(first), "l"(source) : "memory");
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4, 1; cp.async.commit_group;" :: "r"(first + 4), "l"(source) : "memory");
    asm volatile("cp.async.wait_group 1;" ::: "memory");
    p[0] = cells[0], p[1] = cells[1];
    asm volatile("cp.async.wait_group 0;" ::: "memory");
    p[2] = cells[1];
}
__global__ void on_data(int *p, const int *flags) {
    int kept = threadIdx.x, changed = threadIdx.x;
    if (flags[0]) p[1] = 1;
    if (flags[threadIdx.x + 1]) p[3] = 2, changed = 99;
    p[5 + kept] = 3;
    p[changed] = 4;
}
__global__ void sparse_row(float *p, const int *starts, const float *values) {
    float sum = 0;
    for (int k = starts[threadIdx.x]; k < starts[threadIdx.x + 1]; ++k) sum += values[k];
    p[threadIdx.x] = sum;
}
__global__ void long_loop(int *p, int n) {
    unsigned x = 1;
    for (int i = 0; i < n; ++i) x = x * x + i;
    p[threadIdx.x] = x;
}
}
