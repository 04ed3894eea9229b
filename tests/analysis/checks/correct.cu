// Correct code that resembles a bug, or that would be one with other sizes than its callers pass.
#include <cooperative_groups.h>
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void early_return(float *p, int n) {
    __shared__ float s[128];
    if (INDEX >= n) {
        p[INDEX] = 0;
        return;
    }
    s[threadIdx.x] = p[INDEX];
    __syncthreads();
    p[INDEX] = s[0];
}
__global__ void shrinking(float *p) {
    __shared__ float s[128];
    s[threadIdx.x] = p[threadIdx.x];
    for (int k = 64; k > 0; k /= 2) {
        __syncthreads();
        if (threadIdx.x >= k) return;
        s[threadIdx.x] += s[threadIdx.x + k];
    }
    p[0] = s[0];
}
__global__ void unused_garbage(float *p) {
    __shared__ float s[64];
    if (threadIdx.x < 32) s[threadIdx.x] = p[threadIdx.x];
    __syncthreads();
    float v = s[threadIdx.x];
    p[64 + threadIdx.x] = p[128 + threadIdx.x] > 0 ? v : 0;
}
__global__ void half_warp(int *p) {
    if (threadIdx.x >= 16) return;
    int v = p[threadIdx.x];
    for (int d = 8; d > 0; d /= 2) v += __shfl_down_sync(0xffff, v, d);
    if (threadIdx.x == 0) p[32] = v;
}
__global__ void named_barriers(int *p) {
    __shared__ int s[32];
    if (threadIdx.x < 32) {
        s[threadIdx.x] = p[threadIdx.x];
        asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else {
        asm volatile("bar.sync 1, 64;" ::: "memory");
        p[threadIdx.x] = s[threadIdx.x - 32];
    }
}
__global__ void few_taps(const float *taps, float *p, int count) {
    __shared__ float s[4];
    if (threadIdx.x < count) s[threadIdx.x] = taps[threadIdx.x];
    __syncthreads();
    p[INDEX] = s[0];
}
__global__ void strided(float *p, int row_stride, int column_stride) {
    p[threadIdx.y * row_stride + threadIdx.x * column_stride] += 1;
}
__global__ void whole_blocks(float *p) { p[INDEX] = 0; }
__global__ void counted(float *p, int n) { if (INDEX < n) p[INDEX] = 0; }
__global__ void shifted(float *p, int shift) { p[threadIdx.x * shift] = 0; }
__global__ void optional(float *p, const float *extra) { if (extra) p[threadIdx.x + 5000] = 1; }
__global__ void vectors(const float *p, float4 *out) { out[threadIdx.x] = ((const float4 *)(p + 1))[threadIdx.x]; }
__global__ void one_warp(int *p) {
    __shared__ int s[32];
    s[threadIdx.x] = p[threadIdx.x];
    __syncwarp();
    p[threadIdx.x] = s[31 - threadIdx.x];
}
__global__ void aliased(int *a, int *b, float *p) { *a = 5000; *b = 1; p[*a] = 1; }
__global__ void flat_group(int *p) {
    extern __shared__ int cells[];
    auto block = cooperative_groups::this_thread_block();
    cells[block.thread_index().x] = 0;
    block.sync();
    cells[block.thread_index().x] += p[block.thread_rank()];
    block.sync();
    p[block.thread_rank()] = cells[0];
}
struct alignas(16) Padded {
    char tag;
    double value;
};
__global__ void padding(Padded *out) {
    __shared__ Padded staged[32];
    staged[threadIdx.x].tag = 1;
    staged[threadIdx.x].value = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = staged[31 - threadIdx.x];
}
__global__ void signal(int *p) {
    __shared__ volatile int ready, value;
    if (threadIdx.x == 0) ready = 0;
    __syncthreads();
    if (threadIdx.x == 32) value = p[0], ready = 1;
    if (threadIdx.x == 0) {
        while (!ready) {}
        p[1] = value;
    }
}
struct Stack { int capacity, top; };
__global__ void pop_if_any(int *p) {
    __shared__ Stack stack;
    __shared__ Stack *at;
    if (threadIdx.x == 0) stack.top = 40, at = &stack;
    __syncthreads();
    if (at->top > 0) p[threadIdx.x] = atomicSub(&at->top, 1);
}
__device__ int mutex;
__global__ void spin_lock(float *p) {
    if (threadIdx.x) return;
    while (atomicCAS(&mutex, 0, 1)) {}
    __threadfence();
    *p += 1;
    __threadfence();
    atomicExch(&mutex, 0);
}
__global__ void lock_in_loop(float *p) {
    for (bool done = false; !done;)
        if (!atomicExch(&mutex, 1)) __threadfence(), *p *= 2, __threadfence(), atomicExch(&mutex, 0), done = true;
}
__global__ void lock_for_block(float *p) {
    if (threadIdx.x == 0) while (atomicCAS(&mutex, 0, 1)) {}
    __syncthreads();
    p[threadIdx.x] += 1;
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) atomicExch(&mutex, 0);
}
__global__ void wait_for_block(float *p, volatile int *ready) {
    if (blockIdx.x == 1) p[0] = 1, __threadfence(), *ready = 1;
    else { while (!*ready) {} __threadfence(); p[1] = p[0]; }
}
__global__ void gather(const int *at, float *p) { p[at[INDEX]] = 1; }
__global__ void too_few_blocks(float *p, int n) { if (INDEX < n) p[INDEX] = 0; }
extern "C" __global__ void never_launched(int *p) {
    __shared__ int s[64];
    s[threadIdx.x] = p[threadIdx.x];
    p[threadIdx.x] = s[threadIdx.x ^ 1];
}

void run(float *any, float *maybe_null, int n, int bytes, int threads, int a, int b) {
    float *p, *q, *r;
    cudaMalloc(&p, 4000);
    cudaMemset(p, 0, 4000);
    early_return<<<2, 128>>>(p, 200);
    shrinking<<<1, 128>>>(p);
    unused_garbage<<<1, 64>>>(p);
    half_warp<<<1, 32>>>((int *)p);
    named_barriers<<<1, 64>>>((int *)p);
    few_taps<<<1, 64>>>(any, p, n);
    strided<<<1, dim3(16, 16)>>>(any, a, b);
    cudaMalloc(&q, n * sizeof(float));
    whole_blocks<<<(n + 255) / 256, 256>>>(q);
    cudaMalloc(&r, bytes);
    counted<<<(n + 255) / 256, 256>>>(r, n);
    counted<<<8, 256>>>(p, n);
    shifted<<<1, 512>>>(p, a);
    optional<<<1, 32>>>(p, maybe_null);
    vectors<<<1, 32>>>(any, (float4 *)p);
    one_warp<<<1, threads>>>((int *)any);
    aliased<<<1, 1>>>((int *)p, (int *)p, p);
    flat_group<<<1, threads, 4096>>>((int *)any);
    padding<<<1, 32>>>((Padded *)p);
    signal<<<1, 64>>>((int *)p);
    pop_if_any<<<1, 64>>>((int *)p);
    spin_lock<<<4, 32>>>(p);
    lock_in_loop<<<2, 32>>>(p);
    lock_for_block<<<4, 64>>>(p);
    wait_for_block<<<2, 1>>>(p, (int *)any);
    gather<<<1, 32>>>((int *)any, p);
    too_few_blocks<<<1000 / 256, 256>>>(p, 1000);
}
