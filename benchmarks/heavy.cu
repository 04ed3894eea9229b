// A file whose compile time goes mostly to device code, as with real kernel libraries: few headers, and unrolled
// templates that are instantiated for several tile sizes.
#include <cuda_fp16.h>

constexpr int WARP = 32;

// C = A B, with a register tile of TM x TN results per thread.
template <class T, int BM, int BN, int BK, int TM, int TN>
__global__ void __launch_bounds__(BM * BN / (TM * TN)) gemm(const T *a, const T *b, float *c, int n, int k) {
    constexpr int THREADS = BM * BN / (TM * TN);
    __shared__ float left[BK][BM + 4], right[BK][BN];
    const int row = threadIdx.x / (BN / TN) * TM, column = threadIdx.x % (BN / TN) * TN;
    a += blockIdx.y * BM * k;
    b += blockIdx.x * BN;
    float sums[TM][TN] = {};
    for (int step = 0; step < k; step += BK) {
#pragma unroll
        for (int i = 0; i < BM * BK / THREADS; ++i) {
            const int at = i * THREADS + threadIdx.x;
            left[at % BK][at / BK] = a[at / BK * k + step + at % BK];
        }
#pragma unroll
        for (int i = 0; i < BK * BN / THREADS; ++i) {
            const int at = i * THREADS + threadIdx.x;
            right[at / BN][at % BN] = b[(step + at / BN) * n + at % BN];
        }
        __syncthreads();
#pragma unroll
        for (int inner = 0; inner < BK; ++inner)
#pragma unroll
            for (int y = 0; y < TM; ++y)
#pragma unroll
                for (int x = 0; x < TN; ++x) sums[y][x] += left[inner][row + y] * right[inner][column + x];
        __syncthreads();
    }
    c += (blockIdx.y * BM + row) * n + blockIdx.x * BN + column;
#pragma unroll
    for (int y = 0; y < TM; ++y)
#pragma unroll
        for (int x = 0; x < TN; ++x) c[y * n + x] = sums[y][x];
}

__device__ __forceinline__ float warp_sum(float value) {
#pragma unroll
    for (int distance = WARP / 2; distance; distance /= 2) value += __shfl_xor_sync(~0u, value, distance);
    return value;
}

// Attention with an online softmax. A warp handles ROWS queries, and a lane DIM / WARP values of each.
template <class T, int DIM, int ROWS, int KEYS>
__global__ void __launch_bounds__(128) attention(const T *queries, const T *keys, const T *values, T *out, int length) {
    constexpr int EACH = DIM / WARP;
    const int lane = threadIdx.x % WARP, first = (blockIdx.x * blockDim.x + threadIdx.x) / WARP * ROWS;
    float query[ROWS][EACH], result[ROWS][EACH] = {}, largest[ROWS], total[ROWS] = {};
#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
        largest[row] = -INFINITY;
#pragma unroll
        for (int i = 0; i < EACH; ++i) query[row][i] = queries[(first + row) * DIM + i * WARP + lane];
    }
    for (int start = 0; start < length; start += KEYS) {
#pragma unroll
        for (int key = 0; key < KEYS; ++key) {
            const int at = (start + key) * DIM + lane;
#pragma unroll
            for (int row = 0; row < ROWS; ++row) {
                float score = 0;
#pragma unroll
                for (int i = 0; i < EACH; ++i) score += query[row][i] * float(keys[at + i * WARP]);
                score = warp_sum(score);
                const float next = fmaxf(largest[row], score);
                const float scale = __expf(largest[row] - next), weight = __expf(score - next);
                largest[row] = next;
                total[row] = total[row] * scale + weight;
#pragma unroll
                for (int i = 0; i < EACH; ++i)
                    result[row][i] = result[row][i] * scale + weight * float(values[at + i * WARP]);
            }
        }
    }
#pragma unroll
    for (int row = 0; row < ROWS; ++row)
#pragma unroll
        for (int i = 0; i < EACH; ++i) out[(first + row) * DIM + i * WARP + lane] = result[row][i] / total[row];
}

template <class T>
void layer(const T *a, const T *b, T *out, float *c, int n) {
    gemm<T, 64, 64, 16, 4, 4><<<dim3(n / 64, n / 64), 256>>>(a, b, c, n, n);
    gemm<T, 128, 64, 16, 8, 4><<<dim3(n / 64, n / 128), 256>>>(a, b, c, n, n);
    gemm<T, 128, 128, 16, 8, 8><<<dim3(n / 128, n / 128), 256>>>(a, b, c, n, n);
    attention<T, 64, 4, 8><<<n / 16, 128>>>(a, b, b, out, n);
    attention<T, 128, 4, 8><<<n / 16, 128>>>(a, b, b, out, n);
}

template void layer(const float *, const float *, float *, float *, int);
template void layer(const __half *, const __half *, __half *, float *, int);
