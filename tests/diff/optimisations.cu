// Correct optimisations. Each kernel is built with and without -DNEW, and both versions give the same results, up to
// floating-point rounding in those whose names end in _reordered.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

#ifdef NEW
#define PICK(old, new) new
#else
#define PICK(old, new) old
#endif
#define GLOBAL_X (blockIdx.x * blockDim.x + threadIdx.x)
#define GLOBAL_Y (blockIdx.y * blockDim.y + threadIdx.y)
#define GRID_STRIDE(i, n) for (int i = GLOBAL_X; i < (n); i += gridDim.x * blockDim.x)

static int blocks(int n, int per_block) { return (n + per_block - 1) / per_block; }

template <class T> __device__ T warp_sum(T value) {
    for (int offset = 16; offset; offset /= 2) value += __shfl_down_sync(~0u, value, offset);
    return value;
}

// Distribution of work

__global__ void grid_stride(const float *x, float *y, float a, int n) {
#ifdef NEW
    GRID_STRIDE(i, n) y[i] += a * x[i];
#else
    int i = GLOBAL_X;
    if (i < n) y[i] += a * x[i];
#endif
}
void run_grid_stride(float *x, float *y, float a, int n) { grid_stride<<<PICK(blocks(n, 256), 4), 256>>>(x, y, a, n); }

__global__ void coarsened(const int *x, int *y, int n) {
    constexpr int EACH = PICK(1, 4);
    for (int k = 0; k < EACH; ++k) {
        int i = (blockIdx.x * EACH + k) * 128 + threadIdx.x;
        if (i < n) y[i] = x[i] * 3 + 1;
    }
}
void run_coarsened(int *x, int *y, int n) { coarsened<<<blocks(n, PICK(128, 512)), 128>>>(x, y, n); }

__global__ void coalesced(const int *x, int *y, int n) {
    for (int k = 0; k < 8; ++k) {
        int i = blockIdx.x * 512 + PICK(threadIdx.x * 8 + k, k * 64 + threadIdx.x);
        if (i < n) y[i] = x[i] ^ 5;
    }
}
void run_coalesced(int *x, int *y, int n) { coalesced<<<blocks(n, 512), 64>>>(x, y, n); }

__global__ void larger_block(float *x, int n) {
    int i = blockIdx.x * PICK(32, 512) + threadIdx.x;
    if (i < n) x[i] = fmaxf(x[i], 0.f);
}
void run_larger_block(float *x, int n) { larger_block<<<blocks(n, PICK(32, 512)), PICK(32, 512)>>>(x, n); }

__global__ void swapped_axes(const float *x, float *y, int width, int height) {
    int column = PICK(GLOBAL_Y, GLOBAL_X), row = PICK(GLOBAL_X, GLOBAL_Y);
    if (row < height && column < width) y[row * width + column] = 1.f - x[row * width + column];
}
void run_swapped_axes(float *x, float *y, int width, int height) {
    dim3 grid(blocks(PICK(height, width), 16), blocks(PICK(width, height), 16));
    swapped_axes<<<grid, dim3(16, 16)>>>(x, y, width, height);
}

__global__ void flattened(unsigned char *image, int width, int height) {
#ifdef NEW
    int i = GLOBAL_X;
    if (i < width * height) image[i] = 255 - image[i];
#else
    int x = GLOBAL_X, y = GLOBAL_Y;
    if (x < width && y < height) image[y * width + x] = 255 - image[y * width + x];
#endif
}
void run_flattened(unsigned char *image, int width, int height) {
#ifdef NEW
    flattened<<<blocks(width * height, 256), 256>>>(image, width, height);
#else
    flattened<<<dim3(blocks(width, 32), blocks(height, 8)), dim3(32, 8)>>>(image, width, height);
#endif
}

__global__ void parallelised(const float *x, float *y, int n) {
    for (int i = PICK(0, GLOBAL_X); i < n; i += PICK(1, gridDim.x * blockDim.x)) y[i] = x[i] + y[i];
}
void run_parallelised(float *x, float *y, int n) { parallelised<<<PICK(1, blocks(n, 256)), PICK(1, 256)>>>(x, y, n); }

__global__ void reversed_blocks(const int *x, int *y, int n) {
    int i = (PICK(blockIdx.x, gridDim.x - 1 - blockIdx.x)) * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i] + i;
}
void run_reversed_blocks(int *x, int *y, int n) { reversed_blocks<<<blocks(n, 64), 64>>>(x, y, n); }

// Vector loads

__global__ void vector_with_tail(const float *x, float *y, int n) {
    int i = GLOBAL_X;
#ifdef NEW
    if (4 * i + 3 < n) {
        float4 v = reinterpret_cast<const float4 *>(x)[i];
        reinterpret_cast<float4 *>(y)[i] = make_float4(2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w);
    } else {
        for (int j = 4 * i; j < n; ++j) y[j] = 2 * x[j];
    }
#else
    if (i < n) y[i] = 2 * x[i];
#endif
}
void run_vector_with_tail(float *x, float *y, int n) { vector_with_tail<<<blocks(n, PICK(128, 512)), 128>>>(x, y, n); }

__global__ void vector_assumed(const int *x, int *y, int n) {
    __builtin_assume(n % 4 == 0);
    int i = GLOBAL_X;
#ifdef NEW
    if (i < n / 4) reinterpret_cast<int4 *>(y)[i] = reinterpret_cast<const int4 *>(x)[i];
#else
    if (i < n) y[i] = x[i];
#endif
}
void run_vector_assumed(int *x, int *y, int n) { vector_assumed<<<blocks(n, PICK(128, 512)), 128>>>(x, y, n); }

__global__ void vector_parameters(const PICK(float, float2) *x, PICK(float, float2) *y, int n) {
    int i = GLOBAL_X;
    if (i < n) y[i] = x[i];
}
void run_vector_parameters(float *x, float *y, int pairs) {
    using T = PICK(float, float2);
    int n = PICK(2 * pairs, pairs);
    vector_parameters<<<blocks(n, 128), 128>>>((T *)x, (T *)y, n);
}

__global__ void paired_halves(const __half *x, __half *y) {
    int i = GLOBAL_X;
#ifdef NEW
    reinterpret_cast<__half2 *>(y)[i] = __hadd2(reinterpret_cast<const __half2 *>(x)[i], __float2half2_rn(1.f));
#else
    y[i] = __hadd(x[i], __float2half(1.f));
#endif
}
void run_paired_halves(__half *x, __half *y) { paired_halves<<<PICK(8, 4), 128>>>(x, y); }

// Tiling, padding and swizzling

enum Layout { PLAIN, PADDED, SWIZZLED };
template <Layout L> __device__ void transpose_tile(const float *in, float *out, int width, int height) {
    __shared__ float tile[32][L == PADDED ? 33 : 32];
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32;
    for (int j = threadIdx.y; j < 32; j += 8)
        if (x < width && y + j < height) tile[j][L == SWIZZLED ? threadIdx.x ^ j : threadIdx.x] = in[(y + j) * width + x];
    __syncthreads();
    x = blockIdx.y * 32 + threadIdx.x, y = blockIdx.x * 32;
    for (int j = threadIdx.y; j < 32; j += 8)
        if (x < height && y + j < width) out[(y + j) * height + x] = tile[threadIdx.x][L == SWIZZLED ? j ^ threadIdx.x : j];
}
__global__ void transpose_tiled(const float *in, float *out, int width, int height) {
#ifdef NEW
    transpose_tile<PLAIN>(in, out, width, height);
#else
    int x = GLOBAL_X, y = GLOBAL_Y;
    if (x < width && y < height) out[x * height + y] = in[y * width + x];
#endif
}
__global__ void transpose_padded(const float *in, float *out, int width, int height) {
    transpose_tile<PICK(PLAIN, PADDED)>(in, out, width, height);
}
__global__ void transpose_swizzled(const float *in, float *out, int width, int height) {
    transpose_tile<PICK(PLAIN, SWIZZLED)>(in, out, width, height);
}
void run_transposes(float *in, float *out, int width, int height) {
    dim3 grid(blocks(width, 32), blocks(height, 32)), block(32, 8);
    transpose_tiled<<<dim3(grid.x, blocks(height, PICK(8, 32))), block>>>(in, out, width, height);
    transpose_padded<<<grid, block>>>(in, out, width, height);
    transpose_swizzled<<<grid, block>>>(in, out, width, height);
}

// Each thread computes ROWS outputs. With two BUFFERS, one barrier per tile is enough.
template <int ROWS, int BUFFERS> __device__ void tiled_product(const float *a, const float *b, float *c, int m, int n, int k) {
    __shared__ float as[BUFFERS][16 * ROWS][16], bs[BUFFERS][16][16];
    int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 16 * ROWS + ty, column = blockIdx.x * 16 + tx;
    float sums[ROWS] = {};
    for (int start = 0, buffer = 0; start < k; start += 16, buffer = (buffer + 1) % BUFFERS) {
        for (int r = 0; r < ROWS; ++r)
            as[buffer][ty + 16 * r][tx] = row + 16 * r < m && start + tx < k ? a[(row + 16 * r) * k + start + tx] : 0;
        bs[buffer][ty][tx] = start + ty < k && column < n ? b[(start + ty) * n + column] : 0;
        __syncthreads();
        for (int e = 0; e < 16; ++e)
            for (int r = 0; r < ROWS; ++r) sums[r] += as[buffer][ty + 16 * r][e] * bs[buffer][e][tx];
        if (BUFFERS == 1) __syncthreads();
    }
    for (int r = 0; r < ROWS; ++r)
        if (row + 16 * r < m && column < n) c[(row + 16 * r) * n + column] = sums[r];
}
__global__ void matmul_tiled(const float *a, const float *b, float *c, int m, int n, int k) {
#ifdef NEW
    tiled_product<1, 1>(a, b, c, m, n, k);
#else
    int row = GLOBAL_Y, column = GLOBAL_X;
    if (row >= m || column >= n) return;
    float sum = 0;
    for (int e = 0; e < k; ++e) sum += a[row * k + e] * b[e * n + column];
    c[row * n + column] = sum;
#endif
}
__global__ void matmul_register_tiled(const float *a, const float *b, float *c, int m, int n, int k) {
    tiled_product<PICK(1, 4), 1>(a, b, c, m, n, k);
}
__global__ void matmul_double_buffered(const float *a, const float *b, float *c, int m, int n, int k) {
    tiled_product<1, PICK(1, 2)>(a, b, c, m, n, k);
}
void run_products(float *a, float *b, float *c, int m, int n, int k) {
    dim3 grid(blocks(n, 16), blocks(m, 16)), block(16, 16);
    matmul_tiled<<<grid, block>>>(a, b, c, m, n, k);
    matmul_register_tiled<<<dim3(grid.x, blocks(m, PICK(16, 64))), block>>>(a, b, c, m, n, k);
    matmul_double_buffered<<<grid, block>>>(a, b, c, m, n, k);
}

__global__ void stencil_with_halo(const int *in, int *out, int n) {
    int i = GLOBAL_X, sum = 0;
#ifdef NEW
    __shared__ int tile[128 + 4];
    for (int j = threadIdx.x; j < 132; j += 128) {
        int source = blockIdx.x * 128 + j - 2;
        tile[j] = source >= 0 && source < n ? in[source] : 0;
    }
    __syncthreads();
    for (int d = 0; d < 5; ++d) sum += tile[threadIdx.x + d];
#else
    for (int j = i - 2; j <= i + 2; ++j) sum += j >= 0 && j < n ? in[j] : 0;
#endif
    if (i < n) out[i] = sum;
}
void run_stencil(int *in, int *out, int n) { stencil_with_halo<<<blocks(n, 128), 128>>>(in, out, n); }

__global__ void asynchronous_copies(const int *in, int *out, int tiles) {
    __shared__ int stage[2][64];
    int t = threadIdx.x, sum = 0;
#ifdef NEW
    if (tiles > 0) __pipeline_memcpy_async(&stage[0][t], &in[t], 4);
    __pipeline_commit();
#endif
    for (int k = 0; k < tiles; ++k) {
#ifdef NEW
        if (k + 1 < tiles) __pipeline_memcpy_async(&stage[(k + 1) % 2][t], &in[(k + 1) * 64 + t], 4);
        __pipeline_commit();
        __pipeline_wait_prior(1);
#else
        stage[k % 2][t] = in[k * 64 + t];
#endif
        __syncthreads();
        sum += stage[k % 2][63 - t];
        __syncthreads();
    }
    out[t] = sum;
}
void run_asynchronous_copies(int *in, int *out, int tiles) { asynchronous_copies<<<1, 64>>>(in, out, tiles); }

__global__ void dynamic_shared(int *x) {
#ifdef NEW
    extern __shared__ int staged[];
#else
    __shared__ int staged[256];
#endif
    staged[threadIdx.x] = x[GLOBAL_X];
    __syncthreads();
    x[GLOBAL_X] = staged[blockDim.x - 1 - threadIdx.x];
}
void run_dynamic_shared(int *x, int n) { dynamic_shared<<<n / 64, 64, PICK(0, 64 * sizeof(int))>>>(x); }

// Reductions, scans and atomics

enum Tree { INTERLEAVED, SEQUENTIAL, SHUFFLED };
template <Tree TREE, class T> __device__ T block_sum(T value) {
    __shared__ T partial[128];
    int t = threadIdx.x;
    if (TREE == SHUFFLED) {
        value = warp_sum(value);
        if (t % 32 == 0) partial[t / 32] = value;
        __syncthreads();
        return partial[0] + partial[1] + partial[2] + partial[3];
    }
    partial[t] = value;
    __syncthreads();
    for (int step = 1; step < 128; step *= 2) {
        if (TREE == INTERLEAVED && t % (2 * step) == 0) partial[t] += partial[t + step];
        if (TREE == SEQUENTIAL && t < 64 / step) partial[t] += partial[t + 64 / step];
        __syncthreads();
    }
    return partial[0];
}
__global__ void sequential_addressing(const int *in, int *out, int n) {
    int sum = block_sum<PICK(INTERLEAVED, SEQUENTIAL)>(GLOBAL_X < n ? in[GLOBAL_X] : 0);
    if (threadIdx.x == 0) out[blockIdx.x] = sum;
}
__global__ void shuffles_reordered(const float *in, float *out, int n) {
    float sum = block_sum<PICK(SEQUENTIAL, SHUFFLED)>(GLOBAL_X < n ? in[GLOBAL_X] : 0.f);
    if (threadIdx.x == 0) out[blockIdx.x] = sum;
}
__global__ void one_atomic_per_block(const float *in, float *total, int n) {
    float value = GLOBAL_X < n ? in[GLOBAL_X] : 0.f;
#ifdef NEW
    value = block_sum<SHUFFLED>(value);
    if (threadIdx.x == 0)
#endif
        atomicAdd(total, value);
}
__global__ void hardware_reduction(const int *in, int *out, int n) {
    int value = GLOBAL_X < n ? in[GLOBAL_X] : 0;
    value = PICK(warp_sum(value), __reduce_add_sync(~0u, value));
    if (threadIdx.x % 32 == 0) atomicAdd(out, value);
}
__global__ void warp_scan(const int *in, int *out, int n) {
    int lane = threadIdx.x % 32, value = GLOBAL_X < n ? in[GLOBAL_X] : 0;
    for (int step = 1; step < 32; step *= 2) {
#ifdef NEW
        int earlier = __shfl_up_sync(~0u, value, step);
#else
        __shared__ int values[128];
        __syncthreads();
        values[threadIdx.x] = value;
        __syncthreads();
        int earlier = values[max((int)threadIdx.x - step, 0)];
#endif
        if (lane >= step) value += earlier;
    }
    if (GLOBAL_X < n) out[GLOBAL_X] = value;
}
__global__ void private_histogram(const int *in, int *bins, int n) {
#ifdef NEW
    __shared__ int own[64];
    if (threadIdx.x < 64) own[threadIdx.x] = 0;
    __syncthreads();
    GRID_STRIDE(i, n) atomicAdd(&own[in[i] & 63], 1);
    __syncthreads();
    if (threadIdx.x < 64) atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
#else
    GRID_STRIDE(i, n) atomicAdd(&bins[in[i] & 63], 1);
#endif
}
__device__ int kept;
__global__ void aggregated_compaction(const int *in, int *out, int n) {
    bool keeps = GLOBAL_X < n && in[GLOBAL_X] % 2;
#ifdef NEW
    unsigned keepers = __ballot_sync(~0u, keeps), lane = threadIdx.x % 32;
    int first = __shfl_sync(~0u, lane == 0 ? atomicAdd(&kept, __popc(keepers)) : 0, 0);
    if (keeps) out[first + __popc(keepers >> lane) - 1] = in[GLOBAL_X];
#else
    if (keeps) out[atomicAdd(&kept, 1)] = in[GLOBAL_X];
#endif
}
__global__ void counted_by_ballot(const float *in, int *count, int n) {
    bool is_large = GLOBAL_X < n && in[GLOBAL_X] > 0.5f;
#ifdef NEW
    int total = __syncthreads_count(is_large);
    if (threadIdx.x == 0) atomicAdd(count, total);
#else
    if (is_large) atomicAdd(count, 1);
#endif
}
void run_reductions(int *in, int *out, float *x, float *y, int n) {
    int grid = blocks(n, 128);
    sequential_addressing<<<grid, 128>>>(in, out, n);
    shuffles_reordered<<<grid, 128>>>(x, y, n);
    one_atomic_per_block<<<grid, 128>>>(x, y, n);
    hardware_reduction<<<grid, 128>>>(in, out, n);
    warp_scan<<<grid, 128>>>(in, out, n);
    private_histogram<<<PICK(grid, 2), 128>>>(in, out, n);
    aggregated_compaction<<<grid, 128>>>(in, out, n);
    counted_by_ballot<<<grid, 128>>>(x, out, n);
}

__global__ void warp_per_row_reordered(const float *matrix, const float *x, float *y, int rows, int columns) {
    int row = GLOBAL_X / PICK(1, 32), lane = PICK(0, threadIdx.x % 32);
    if (row >= rows) return;
    float sum = 0;
    for (int j = lane; j < columns; j += PICK(1, 32)) sum += matrix[row * columns + j] * x[j];
    sum = PICK(sum, warp_sum(sum));
    if (lane == 0) y[row] = sum;
}
void run_warp_per_row(float *matrix, float *x, float *y, int rows, int columns) {
    warp_per_row_reordered<<<blocks(rows, PICK(128, 4)), 128>>>(matrix, x, y, rows, columns);
}

// Within one thread

__global__ void accumulated_in_register(const int *x, int *y, int rows, int columns) {
    int column = GLOBAL_X;
    if (column >= columns) return;
    PICK(int &, int) sum = y[column];
    for (int row = 0; row < rows; ++row) sum += x[row * columns + column];
    y[column] = sum;
}
__global__ void prefetched(const int *x, int *y, int rows, int columns) {
    int column = GLOBAL_X, sum = 0;
    if (column >= columns || rows <= 0) return;
#ifdef NEW
    for (int row = 0, next = x[column]; row < rows; ++row) {
        int value = next;
        if (row + 1 < rows) next = x[(row + 1) * columns + column];
        sum = sum / 2 ^ value;
    }
#else
    for (int row = 0; row < rows; ++row) sum = sum / 2 ^ x[row * columns + column];
#endif
    y[column] = sum;
}
void run_columns(int *x, int *y, int rows, int columns) {
    accumulated_in_register<<<blocks(columns, 64), 64>>>(x, y, rows, columns);
    prefetched<<<blocks(columns, 64), 64>>>(x, y, rows, columns);
}

__global__ void reciprocal_reordered(float *x, float scale, int n) {
    if (GLOBAL_X < n) x[GLOBAL_X] = PICK(x[GLOBAL_X] / scale, x[GLOBAL_X] * (1.f / scale));
}
__global__ void branchless(int *x, int n) {
    if (GLOBAL_X >= n) return;
#ifdef NEW
    x[GLOBAL_X] = min(max(x[GLOBAL_X], 3), 9);
#else
    if (x[GLOBAL_X] < 3) x[GLOBAL_X] = 3;
    else if (x[GLOBAL_X] > 9) x[GLOBAL_X] = 9;
#endif
}
__global__ void read_only_cache(const float *PICK(, __restrict__) x, float *PICK(, __restrict__) y, int n) {
    int i = GLOBAL_X;
    if (i >= n) return;
    y[2 * i] = x[i];
    y[2 * i + 1] = -x[i];
}
void run_elementwise(float *x, float *y, int *z, float scale, int n) {
    reciprocal_reordered<<<blocks(n, 128), 128>>>(x, scale, n);
    branchless<<<blocks(n, 128), 128>>>(z, n);
    read_only_cache<<<blocks(n, 128), 128>>>(x, y, n);
}
