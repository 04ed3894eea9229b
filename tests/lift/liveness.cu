// Kernels whose registers live in different ways: through loops, guards, calls and wide operands.
#include <cstdio>
#include <cuda_fp16.h>
#include <mma.h>

__global__ void divide(float *p) { p[threadIdx.x] /= p[0]; }
__global__ void root(float *p) { *p = sqrtf(*p); }
__global__ void reciprocal(float *p) { *p = 1 / *p; }
__global__ void long_divide(long *p, long n) { p[threadIdx.x] = p[1] / n + p[2] % n; }
__global__ void power(double *p) { *p = pow(p[0], p[1]) / p[2]; }
__global__ void print(int n) { printf("%d %d\n", n, threadIdx.x); }

__global__ void guarded(const float4 *in, float *out, int n) {
    float sum = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x) {
        float4 v = i % 3 ? in[i] : make_float4(1, 2, 3, 4);
        sum += v.x > 0 ? v.y * v.z : v.w;
    }
    for (int step = 16; step; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
    atomicAdd(out, sum);
}

__noinline__ __device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__global__ void recursive(int *p) { *p = fibonacci(*p); }
__global__ void indirect(int *p, int (*f)(int)) { *p = f(*p) + p[1]; }

__global__ void choose(int *p) {
    switch (*p) {
    case 0: p[1] = p[2] * 3; break;
    case 1: p[2] = p[5] / 7; break;
    case 2: atomicAdd(p + 3, 1); break;
    case 3: p[4] ^= p[9];
    case 4: p[7] = __popc(p[6]); break;
    case 5: __trap();
    }
}

__global__ void tiles(const half *a, float *c, int n) {
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, col_major> right;
    fragment<accumulator, 16, 16, 16, float> sums;
    fill_fragment(sums, 0);
    for (int k = 0; k < n; k += 16) {
        load_matrix_sync(left, a + k, n);
        load_matrix_sync(right, a + 16 * n + k, n);
        mma_sync(sums, left, right, sums);
    }
    store_matrix_sync(c, sums, 16, mem_row_major);
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define SUMS "+f"(d.x), "+f"(d.y), "+f"(d.z), "+f"(d.w), "+f"(e.x), "+f"(e.y), "+f"(e.z), "+f"(e.w)
#define PRODUCT "wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16 {%0,%1,%2,%3,%4,%5,%6,%7}, "
__global__ void warpgroup(float4 *p, const int4 *a, long left, long right) {
    float4 d = p[0], e = p[1];
    int4 v = *a;
    asm volatile("wgmma.fence.sync.aligned;");
    asm volatile(PRODUCT "%8, %9, 1, 1, 1, 0, 0;" : SUMS : "l"(left), "l"(right));
    asm volatile(PRODUCT "{%8,%9,%10,%11}, %12, 1, 1, 1, 0;" : SUMS : "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w), "l"(right));
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
    p[0] = d, p[1] = e;
}
#endif

__global__ void sampled(float *p, cudaTextureObject_t image) { *p = tex2D<float>(image, p[0], p[1]); }
