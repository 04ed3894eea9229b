#include <cstdint>
#include <mma.h>
using namespace nvcuda;

__device__ unsigned shared_address(const void *pointer) { return __cvta_generic_to_shared(pointer); }

extern "C" {
// Each warp computes one 16 x 16 tile of the product of two 32 x 32 matrices.
__global__ void multiply(const half *a, const half *b, float *c) {
    int row = threadIdx.x / 64 * 16, column = threadIdx.x / 32 % 2 * 16;
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> right;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> total;
    wmma::fill_fragment(total, 0);
    for (int k = 0; k < 32; k += 16) {
        wmma::load_matrix_sync(left, a + row * 32 + k, 32);
        wmma::load_matrix_sync(right, b + k * 32 + column, 32);
        wmma::mma_sync(total, left, right, total);
    }
    wmma::store_matrix_sync(c + row * 32 + column, total, 32, wmma::mem_row_major);
}

// Each warp loads the rows that the other one stored.
__global__ void swap_rows(unsigned *out, bool synchronizes) {
    __shared__ uint4 rows[64];
    rows[threadIdx.x] = {threadIdx.x, threadIdx.x, threadIdx.x, threadIdx.x};
    if (synchronizes) __syncthreads();
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];"
                 : "=r"(out[threadIdx.x]) : "r"(shared_address(rows + (threadIdx.x ^ 32))) : "memory");
}

// The first warp waits for what the second one stores.
__global__ void hand_over(unsigned *out) {
    __shared__ uint64_t barrier;
    __shared__ unsigned cells[32];
    if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 32;" ::"r"(shared_address(&barrier)) : "memory");
    __syncthreads();
    if (threadIdx.x >= 32) {
        cells[threadIdx.x - 32] = threadIdx.x;
        asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(&barrier)) : "memory");
    } else {
        asm volatile("{ .reg .pred p; wait: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra wait; }"
                     ::"r"(shared_address(&barrier)) : "memory");
        out[threadIdx.x] = cells[31 - threadIdx.x];
    }
}

__global__ void warpgroup_product(float *out) {
    float d[4] = {};
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%0, %1, %2, %3}, %4, %4, 1, 1, 1, 0, 0;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(0ul));
    out[int(d[0])] = 1;
}

__global__ void bulk_copy(float *out) {
    __shared__ uint64_t barrier;
    __shared__ alignas(16) int cells[32];
    cells[threadIdx.x] = 0;
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 128, [%2];"
                 ::"r"(shared_address(cells)), "l"(out), "r"(shared_address(&barrier)) : "memory");
    out[cells[threadIdx.x]] = 1;
}
}
