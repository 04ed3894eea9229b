// Each kernel is built with and without -DNEW. Those named keeps_* compute the same either way.
#include <cstdio>
#include <cuda_pipeline.h>

#ifdef NEW
#define PICK(old, new) new
#define UNROLL _Pragma("unroll 4")
#else
#define PICK(old, new) old
#define UNROLL _Pragma("unroll 1")
#endif

__global__ void keeps_unrolled(const float *in, float *out, int n) {
    float sum = 0;
    UNROLL for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = sum += in[i];
}

__global__ void keeps_padded(const float *in, float *out) {
    __shared__ float tile[16][PICK(16, 17)];
    tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * 16 + threadIdx.x];
    __syncthreads();
    out[threadIdx.y * 16 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

__global__ void keeps_dealt_otherwise(const int *__restrict__ in, int *__restrict__ out) {
    for (int k = 0; k < 2; ++k) {
        int i = PICK(2 * threadIdx.x + k, threadIdx.x + k * blockDim.x);
        out[i] = in[i] + 1;
    }
}

__global__ void keeps_widened(const int *index, float *out, int stride) {
    out[PICK(index[threadIdx.x] * stride, (long long)index[threadIdx.x] * stride)] = 1;
}

__global__ void keeps_restricted(const int *__restrict__ in, int *__restrict__ out) {
    int early = PICK(in[1], 0);
    out[1] = 1;
    asm volatile("" ::: "memory");
    out[2] = PICK(early, in[1]);
}

__global__ void keeps_summed_first(const int *__restrict__ in, int *__restrict__ count, float *__restrict__ sum) {
    int n = in[threadIdx.x];
    float x = sum[1 + threadIdx.x];
#ifdef NEW
    n += __shfl_xor_sync(~0u, n, 1), x += __shfl_xor_sync(~0u, x, 1);
    if (threadIdx.x % 2 == 0)
#endif
        atomicAdd(count, n), atomicAdd(sum, x);
}

// Where `in` overlaps `out` its threads race, on both sides.
__global__ void keeps_racing(const int *in, int *out) {
    for (int k = 0; k < 2; ++k) {
        int i = PICK(2 * threadIdx.x + k, threadIdx.x + k * blockDim.x);
        out[i] = in[i] + 1;
    }
}

__global__ void keeps_accumulating(const int *__restrict__ in, int *__restrict__ sum) {
#ifdef NEW
    if (threadIdx.x < 8) atomicAdd(&sum[0], in[threadIdx.x]);
#else
    if (threadIdx.x == 0) *sum = in[0] + in[1] + in[2] + in[3] + in[4] + in[5] + in[6] + in[7];
#endif
}

__global__ void summed_in_part(const float *__restrict__ in, float *__restrict__ sum) {
    if (PICK(true, threadIdx.x % 32 != 2))
        atomicAdd(sum, in[threadIdx.x]);
}

__global__ void overlapped(const int *in, int *out) {
    int early = PICK(in[1], 0);
    out[1] = 1;
    out[2] = PICK(early, in[1]);
}

__global__ void off_by_one(float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (PICK(i < n, i <= n))
        out[i] = 1;
}

__global__ void over_int(const int *in, int *out) { out[6] = PICK(in[0] > 1000, in[0] >= 1000); }
__global__ void over_float(const float *in, int *out) { out[7] = PICK(in[0] > 0.7f, in[0] >= 0.7f); }
__global__ void over_byte(const unsigned char *in, int *out) { out[8] = PICK(in[1] > 200, in[1] >= 200); }

__global__ void negative(int *out, int n) { out[3] = PICK(n / 2, n >> 1); }

__global__ void unguarded(const int *in, int *out) {
    __shared__ int stage[64];
    stage[threadIdx.x] = in[threadIdx.x];
#ifndef NEW
    __syncthreads();  // removed
#endif
    out[threadIdx.x] = stage[63 - threadIdx.x];
    __syncthreads();
}

__constant__ int table[4] = {1, 2, 3, PICK(4, 5)};
__global__ void tabled(int *out) { out[threadIdx.x] = table[threadIdx.x & 3]; }

__device__ __noinline__ void mark(int *out) { out[5] = PICK(7, 8); }
__global__ void calling(int *out) { mark(out); }

__global__ void overrunning(const int *in, int *out) {
    __shared__ int tile[32];
    tile[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    for (int k = 0; PICK(k < 32, k <= 32); ++k) out[threadIdx.x] += tile[k];
}

__global__ void waiting_too_little(const int *in, int *out) {
    __shared__ int stages[2][32];
    for (int k = 0; k < 2; ++k) {
        __pipeline_memcpy_async(&stages[k][threadIdx.x], in + 32 * k + threadIdx.x, sizeof(int));
        __pipeline_commit();
    }
    __pipeline_wait_prior(PICK(1, 2));
    out[threadIdx.x] = stages[0][threadIdx.x];
    __pipeline_wait_prior(0);
}

__global__ void warp_tail(int *out) {
    __shared__ int sums[64];
    sums[threadIdx.x] = threadIdx.x;
    __syncthreads();
    PICK(volatile, ) int *own = sums + threadIdx.x;
    if (threadIdx.x < 32)
        for (int step = 32; step; step /= 2) *own += own[step];
    if (threadIdx.x == 0) *out = *own;
}

__global__ void long_loop(float *x) {
    float value = x[threadIdx.x];
    for (int k = 0; k < 20000; ++k) value = value * 0.999f + 1;
    x[threadIdx.x] = PICK(value, -value);
}

__global__ void converted(const float *x, long long *y) {
    float root = sqrtf(x[threadIdx.x]);
    y[threadIdx.x] = PICK(false, root != root) ? 0 : (long long)root;
}

__global__ void fetching(cudaTextureObject_t image, float *out) {
    out[threadIdx.x] = tex2D<float>(image, threadIdx.x, PICK(0.5f, 1.5f));
}
__global__ void keeps_fetching(cudaTextureObject_t image, float *out) {
    out[PICK(threadIdx.x, threadIdx.x ^ 1)] = tex2D<float>(image, PICK(threadIdx.x, threadIdx.x ^ 1), 0.5f);
}

__global__ void printing() { printf("%d\n", PICK(threadIdx.x, threadIdx.x + 1)); }

__global__ void half_masked(int *x) { x[threadIdx.x] = __shfl_xor_sync(PICK(~0u, 0xffff), x[threadIdx.x], 1); }

__global__ void both_racing(const int *in, int *out) {
    __shared__ int cells[PICK(32, 33)];
    cells[threadIdx.x] = in[threadIdx.x];
    out[threadIdx.x] = cells[31 - threadIdx.x];
}

__global__ void launched_too_large(int *x) { x[threadIdx.x] = 1; }

__global__ void swapped_arguments(int *x, int width, int height) { x[threadIdx.x] = threadIdx.x / width + height; }

void launch(float *x, int *y, int *z) {
    overrunning<<<1, 32>>>(y, z);
    waiting_too_little<<<1, 32>>>(y, z);
    warp_tail<<<1, 64>>>(y);
    both_racing<<<1, 32>>>(y, z);
    int *image;
    cudaMalloc(&image, 32 * sizeof(int));
    swapped_arguments<<<1, 32>>>(image, PICK(8, 4), PICK(4, 8));
    launched_too_large<<<1, PICK(1024, 2048)>>>(y);
    keeps_padded<<<1, dim3(16, 16)>>>(x, x + 256);
    unguarded<<<1, 64>>>(y, y);
}
