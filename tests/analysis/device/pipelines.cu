// The comments mark each copy, and its wait with the arithmetic in between.
#include <cstdint>
#define COPY(to, from) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address(to)), "l"(from) : "memory")
#define COMMIT() asm volatile("cp.async.commit_group;" ::: "memory")
#define WAIT(groups) asm volatile("cp.async.wait_group " #groups ";" ::: "memory")
#define AT_LEAST(arch) (__CUDA_ARCH__ + 0 == 0 || __CUDA_ARCH__ >= arch)
#define ROLLED _Pragma("unroll 1")

__device__ unsigned address(const void *pointer) { return __cvta_generic_to_shared(pointer); }
// Exactly four FFMA, which ptxas cannot move past a copy or a wait.
__device__ float use(volatile float4 &v, float sum) {
    __syncthreads();
    v.x = sum = fmaf(fmaf(fmaf(fmaf(sum, v.x, 1), v.y, 1), v.z, 1), v.w, 1);
    __syncthreads();
    return sum;
}

extern "C" {
__global__ void plain(const float *__restrict__ in, float *out, int n) {
    float sum = 0;
    ROLLED for (int i = 0; i < n; i++) {
        float value = in[i * 32 + threadIdx.x];  // copy
        sum = fmaf(sum, value, 1);  // wait: 0
    }
    out[threadIdx.x] = sum;
}

__global__ void mixed(double *numbers, float *out, int *counts, int n) {
    __shared__ float cells[64];
    for (int i = 0; i < n; i++) {
        cells[threadIdx.x] = __sinf(out[i]) + float(numbers[i] / n);
        __syncthreads();
        out[atomicAdd(counts, i)] = __shfl_xor_sync(~0u, cells[i % 64] * cells[counts[i]], 1) + rsqrtf(cells[n]);
    }
}

#if AT_LEAST(800)
__global__ void waits_at_once(const float4 *in, float *out, int n) {
    __shared__ float4 tile[32];
    float sum = 0;
    ROLLED for (int i = 0; i < n; i++) {
        COPY(tile + threadIdx.x, in + i * 32 + threadIdx.x);  // copy
        COMMIT();
        WAIT(0);  // wait: 0
        sum = use(tile[threadIdx.x], sum);
    }
    out[threadIdx.x] = sum;
}

__global__ void three_stages(const float4 *in, float *out, int n) {
    __shared__ float4 tiles[3][32];
    float sum = 0;
    ROLLED for (int i = 0; i < n; i++) {
        if (i + 2 < n) COPY(tiles[(i + 2) % 3] + threadIdx.x, in + i * 32 + threadIdx.x);  // copy
        COMMIT();
        WAIT(2);  // wait: 8
        sum = use(tiles[i % 3][threadIdx.x], sum);
    }
    out[threadIdx.x] = sum;
}

__global__ void drains_at_the_end(const float4 *in, float *out, int n) {
    __shared__ float4 tiles[2][32];
    float sum = 0;
    ROLLED for (int i = 0; i < n; i++) {
        if (i + 1 < n) {
            COPY(tiles[~i & 1] + threadIdx.x, in + i * 32 + threadIdx.x);  // copy
            COMMIT();
            WAIT(1);  // wait: 4
        } else {
            WAIT(0);
        }
        sum = use(tiles[i & 1][threadIdx.x], sum);
    }
    out[threadIdx.x] = sum;
}

// As in cuda::pipeline, the number of groups that the wait leaves is chosen at run time.
__global__ void chooses_its_wait(const float4 *in, float *out, int n, int gap) {
    __shared__ float4 tiles[2][32];
    float sum = 0;
    ROLLED for (int i = 0; i < n; i++) {
        COPY(tiles[i & 1] + threadIdx.x, in + i * 32 + threadIdx.x);  // copy
        COMMIT();
        if (gap == 0) WAIT(0); else if (gap == 1) WAIT(1); else WAIT(2);  // wait: null
        sum = use(tiles[~i & 1][threadIdx.x], sum);
    }
    out[threadIdx.x] = sum;
}
#endif

#if AT_LEAST(900)
__device__ void bulk_copy(float4 *to, const float4 *from, uint64_t *barrier) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 512;" ::"r"(address(barrier)) : "memory");
    asm volatile("cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1], 512, [%2];"
                 ::"r"(address(to)), "l"(from), "r"(address(barrier)) : "memory");
}
__device__ void wait(uint64_t *barrier, int phase) {
    asm volatile("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again; }"
                 ::"r"(address(barrier)), "r"(phase & 1) : "memory");
}
__shared__ float4 tiles[4][32];
__shared__ uint64_t full[4], empty[4];

__global__ void bulk_at_once(const float4 *in, float *out, int n) {
    float sum = 0;
    ROLLED for (int i = 0; i < n; i++) {
        if (threadIdx.x == 0) bulk_copy(tiles[i % 4], in + i * 32, full + i % 4);  // copy
        wait(full + i % 4, i / 4);  // wait: 0
        sum = use(tiles[i % 4][threadIdx.x], sum);
    }
    out[threadIdx.x] = sum;
}

__global__ void bulk_ahead(const float4 *in, float *out, int n) {
    float sum = 0;
    ROLLED for (int i = 0, stage = 0; i < n; i++, stage = stage == 3 ? 0 : stage + 1) {
        if (threadIdx.x == 0) bulk_copy(tiles[(i + 3) % 4], in + i * 32, full + (i + 3) % 4);  // copy
        wait(full + stage, i / 4);  // wait: 12
        sum = use(tiles[stage][threadIdx.x], sum);
    }
    out[threadIdx.x] = sum;
}

__global__ void specialized(const float4 *in, float *out, int n) {
    if (threadIdx.x == 32) {
        ROLLED for (int i = 0; i < n; i++) {
            wait(empty + i % 4, i / 4 + 1);
            bulk_copy(tiles[i % 4], in + i * 32, full + i % 4);  // copy
        }
    } else if (threadIdx.x < 32) {
        float sum = 0;
        ROLLED for (int i = 0; i < n; i++) {
            wait(full + i % 4, i / 4);  // wait: null
            sum = use(tiles[i % 4][threadIdx.x], sum);
            asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address(empty + i % 4)) : "memory");
        }
        out[threadIdx.x] = sum;
    }
}

__global__ void bulk_store(float4 *out, float sum, int n) {
    ROLLED for (int i = 0; i < n; i++) {
        asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 512;" ::"l"(out + i), "r"(address(tiles)) : "memory");  // copy
        asm volatile("cp.async.bulk.commit_group;" ::: "memory");
        asm volatile("cp.async.bulk.wait_group.read 1;" ::: "memory");  // wait: 4
        sum = use(tiles[1][threadIdx.x], sum);
    }
}
#endif

#if !defined(__CUDA_ARCH__) || defined(__CUDA_ARCH_FEAT_SM90_ALL)
// ptxas gives HGMMA the line of the instruction before it, so only the wait is marked.
__global__ void warpgroup(float *out, uint64_t a, int n) {
    float d[4] = {out[0], out[1], out[2], out[3]}, sum = 0;
    ROLLED for (int i = 0; i < n; i++) {
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%0, %1, %2, %3}, %4, %4, 1, 1, 1, 0, 0;" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(a + i));
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
        asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");  // wait: 5
        sum = use(tiles[1][threadIdx.x], sum);
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    out[threadIdx.x] = d[0] + d[1] + d[2] + d[3] + sum;
}
#endif
}
