// Classic bugs. With -DFIXED each kernel is correct. A comment gives the finding on its line, and a part of its text.
#include <cooperative_groups.h>
#include <cstdio>
#ifdef FIXED
#define PICK(bad, good) good
#else
#define PICK(bad, good) bad
#endif
#define FIX(statement) PICK(, statement)
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
constexpr unsigned ALL = 0xffffffff;

__global__ void reverse(int *p) {
    __shared__ int s[64];
    s[threadIdx.x] = p[threadIdx.x];
    FIX(__syncthreads();)
    p[threadIdx.x] = s[63 - threadIdx.x];  // race: thread 0 of block 0 reads `s[63]`, which thread 63 writes
}
__global__ void transpose(const float *in, float *out, int n) {
    __shared__ float tile[16][17];
    int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
    if (x < n && y < n) tile[threadIdx.y][threadIdx.x] = in[y * n + x];
#ifdef FIXED
    __syncthreads();
#endif
    x = blockIdx.y * 16 + threadIdx.x, y = blockIdx.x * 16 + threadIdx.y;
    if (x < n && y < n) out[y * n + x] = tile[threadIdx.x][threadIdx.y];  // race: `tile[1][0]`
}
__global__ void tree_sum(const float *in, float *out) {
    __shared__ float s[256];
    int t = threadIdx.x;
    s[t] = in[INDEX];
    __syncthreads();
    for (int k = blockDim.x / 2; k > 0; k /= 2) {
        if (t < k) s[t] += s[t + k];  // race: at the end of the body of the loop
        FIX(__syncthreads();)
    }
    if (t == 0) out[blockIdx.x] = s[0];
}
__global__ void scan(int *p) {
    __shared__ int s[128];
    int t = threadIdx.x;
    s[t] = p[t];
    __syncthreads();
    for (int d = 1; d < 128; d *= 2) {
#ifdef FIXED
        int left = t >= d ? s[t - d] : 0;
        __syncthreads();
        s[t] += left;
#else
        if (t >= d) s[t] += s[t - d];  // race: Read into a local variable
#endif
        __syncthreads();
    }
    p[t] = s[t];
}
__global__ void no_barriers(const float *a, float *out, int n) {
    __shared__ float s[64];
    float sum = 0;
    for (int base = 0; base < n; base += 64) {
        s[threadIdx.x] = a[base + threadIdx.x];
        FIX(__syncthreads();)
        sum += s[63 - threadIdx.x];  // race: , and at the end of the body of the loop
        FIX(__syncthreads();)
    }
    out[threadIdx.x] = sum;
}
__global__ void last_warp(const float *in, float *out) {
    __shared__ float s[64];
    int t = threadIdx.x;
    s[t] = in[t];
    __syncthreads();
    if (t < 32) {
        float v = s[t] + s[t + 32];
        s[t] = v;
        FIX(__syncwarp();)
        out[t] = v + s[t ^ 16];  // race: `__syncwarp()`
    }
}
__device__ float block_sum(float v) {
    __shared__ float partial[4];
    for (int d = 16; d > 0; d /= 2) v += __shfl_xor_sync(ALL, v, d);
    FIX(__syncthreads();)
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = v;  // race: `__syncthreads()` after line
    __syncthreads();
    return partial[0] + partial[1] + partial[2] + partial[3];
}
__global__ void variance(const float *in, float *out) {
    float v = in[threadIdx.x];
    float mean = block_sum(v) / 128;
    float spread = block_sum((v - mean) * (v - mean));
    out[threadIdx.x] = spread;
}
__global__ void broadcast(const float *in, float *out) {
    __shared__ float scale;
    if (threadIdx.x == 0) scale = 1 / in[0];
    FIX(__syncthreads();)
    out[threadIdx.x] = in[threadIdx.x] * scale;  // race: reads `scale`
}
__global__ void total(const int *in, int *sum, int n) {
    if (INDEX < n) PICK(*sum += in[INDEX], atomicAdd(sum, in[INDEX]));  // race: `atomicAdd`
}
__global__ void largest(const int *in, int *most) {
    int v = in[INDEX];
    PICK(if (v > *most) *most = v, atomicMax(most, v));  // race: depends on the data
}
__global__ void odd_even_sort(float *p) {
    __shared__ float s[65];
    s[threadIdx.x] = p[threadIdx.x], s[32 + threadIdx.x] = p[32 + threadIdx.x], s[64] = 1e30f;
    __syncthreads();
    for (int phase = 0; phase < 64; ++phase) {
        int i = 2 * threadIdx.x + phase % 2;
        float a = s[i], b = s[i + 1];  // race: depends on the data
        if (a > b) s[i] = b, s[i + 1] = a;
        FIX(__syncthreads();)
    }
    p[threadIdx.x] = s[threadIdx.x];
}
__global__ void all_volatile(int *p) {
    __shared__ volatile int s[64];
    s[threadIdx.x] = p[threadIdx.x];
    FIX(__syncthreads();)
    p[threadIdx.x] = s[threadIdx.x ^ 1] + s[threadIdx.x ^ 32];  // race: which thread 32 writes
}
__global__ void smooth(float *a, float *b, int n) {
    int i = INDEX;
    if (i > 0 && i < n - 1) PICK(a, b)[i] = a[i - 1] + a[i + 1];  // race: Blocks run in any order
}
__global__ void cleared_in_kernel(const int *in, int *sum) {
    PICK(if (INDEX == 0) *sum = 0;, )
    __syncthreads();
    atomicAdd(sum, in[INDEX]);  // race: Blocks run in any order
}
__global__ void early_read(const float *in, float *out) {
    __shared__ float s[64];
    unsigned own = __cvta_generic_to_shared(s + threadIdx.x);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(own), "l"(in + threadIdx.x) : "memory");
    asm volatile("cp.async.commit_group;" ::: "memory");
    asm volatile(PICK("cp.async.wait_group 1;", "cp.async.wait_group 0;")::: "memory");
    __syncthreads();
    out[threadIdx.x] = s[63 - threadIdx.x];  // race: No wait covers that copy
}

__global__ void uneven_loop(const float *in, float *out, int n) {
    __shared__ float s[64];
    float sum = 0;
    for (int i = threadIdx.x; PICK(i, i - threadIdx.x) < n; i += 64) {
        s[threadIdx.x] = i < n ? in[i] : 0;
        __syncthreads();  // divergent_barrier: the same number of iterations
        sum += s[0];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}
__global__ void group_sync(int *p) {
    __shared__ int s[64];
    auto block = cooperative_groups::this_thread_block();
    s[threadIdx.x] = p[threadIdx.x];
    if (PICK(threadIdx.x, blockIdx.x) < 32) {
        block.sync();  // divergent_barrier: Move the barrier out of that branch
        p[64 + threadIdx.x] = s[threadIdx.x ^ 1];
    }
    block.sync();
    p[threadIdx.x] = s[63 - threadIdx.x];
}

__global__ void ragged_shuffle(const int *in, int *out, int n) {
    PICK(if (INDEX >= n) return;, )
    int v = INDEX < n ? in[INDEX] : 0;
    for (int d = 16; d > 0; d /= 2) v += __shfl_down_sync(ALL, v, d);  // bad_mask: does not take part
    if (threadIdx.x % 32 == 0) atomicAdd(out, v);
}
__global__ void small_block_minimum(int *p) {
    int v = p[threadIdx.x];
    for (int d = PICK(16, 8); d > 0; d /= 2) v = min(v, __shfl_xor_sync(ALL, v, d));  // bad_mask: does not take part
    p[threadIdx.x] = v;
}
__global__ void take_slot(int *count, int *slots) {
    PICK(slots[INDEX] = *count;, )
    PICK(, slots[INDEX] =) atomicAdd(count, 1);  // race: `count[0]`
}
__global__ void short_mask(int *p) {
    p[threadIdx.x] = __shfl_xor_sync(PICK(0xffff, ALL), p[threadIdx.x], 1);  // bad_mask: lacks its own lane, 16
}
__global__ void odd_vote(int *p) {
    int votes = 0;
    if (threadIdx.x % 2)
        votes = __ballot_sync(PICK(ALL, 0xaaaaaaaa), p[threadIdx.x]);  // bad_mask: thread 0 waits elsewhere
    __syncthreads();
    p[threadIdx.x] = votes;
}

__global__ void header_first(char *packet) {
    ((int *)(packet + PICK(2, 4)))[threadIdx.x] = 0;  // misaligned: 2 bytes past
}
__global__ void signed_index(float *p, size_t n) {
    PICK(int, size_t) row = blockIdx.y, column = INDEX;
    p[row * 65536 + column] = 0;  // index_overflow: should be 3,276,799,999
}
__global__ void widened_late(char *p, size_t n) {
    size_t i = PICK(, (size_t))blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) p[i] = 0;  // index_overflow: should be 4,999,999,999
}

__global__ void partial_tile(const float *in, float *out, int n) {
    __shared__ float s[128];
    int t = threadIdx.x;
    if (INDEX < n) s[t] = in[INDEX];
    FIX(else s[t] = 0;)
    __syncthreads();
    for (int k = 64; k > 0; k /= 2) {
        if (t < k) s[t] += s[t + k];  // uninitialized: Shared memory does not start as zeros
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = s[0];
}
__global__ void histogram(const unsigned char *in, int *bins) {
    __shared__ int counts[256];
    FIX(counts[threadIdx.x] = 0;)
    __syncthreads();
    atomicAdd(&counts[in[INDEX]], 1);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], counts[threadIdx.x]);  // uninitialized: `counts[0]`
}
__global__ void few_warps(const float *in, float *out) {
    __shared__ float partial[32];
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = in[threadIdx.x];
    __syncthreads();
    if (threadIdx.x < 32) {
        float v = PICK(true, threadIdx.x < blockDim.x / 32) ? partial[threadIdx.x] : 0;  // uninitialized: `partial[4]`
        for (int d = 16; d > 0; d /= 2) v += __shfl_down_sync(ALL, v, d);
        if (threadIdx.x == 0) *out = v;
    }
}
__global__ void accumulate(const float *in, float *sum) {
    atomicAdd(sum, in[threadIdx.x]);  // uninitialized: `sum[0]`
}
__global__ void doubled(const float *in, float *out) {
    out[INDEX] = 2 * in[INDEX];  // uninitialized: `in[0]`
}

__global__ void sizes(size_t n) {
    printf(PICK("%zu bytes\n", "%llu bytes, 100%%zu\n"), n);  // printf_format: Write `%llu`
}

__global__ void early_exit(float *p, int n) {
    int i = INDEX;
#ifdef FIXED
    if (i >= n) return;
#else
    if (i > n) return;
#endif
    p[i] = 0;  // out_of_bounds: Write `>=` in place of `>`
}
__global__ void left_neighbour(const float *in, float *out) {
    FIX(if (threadIdx.x > 0))
    out[threadIdx.x] = in[threadIdx.x - 1];  // out_of_bounds: reads `in[-1]`
}
__global__ void right_neighbour(const float *in, float *out, int n) {
    int i = INDEX;
    if (i < PICK(n, n - 1)) out[i] = in[i + 1] - in[i];  // out_of_bounds: in bounds for only 999
}
__constant__ float weights[5];
__global__ void weighted(float *out) {
    out[threadIdx.x] = weights[threadIdx.x % PICK(6, 5)];  // out_of_bounds: reads `weights[5]`
}
__global__ void forgot_shared(float *p) {
    extern __shared__ float s[];
    s[threadIdx.x] = p[threadIdx.x];  // out_of_bounds: Pass at least 256 bytes
    __syncthreads();
    p[threadIdx.x] = s[63 - threadIdx.x];
}
__global__ void any_size(float *p, int n) {
    int i = INDEX;
#ifdef FIXED
    if (i < n) p[i] = 0;
#else
    if (i <= n) p[i] = 0;  // out_of_bounds: Assumed: `n` = 1,000
#endif
}
__global__ void any_block(const float *in, float *out) {
    extern __shared__ float s[];
    s[threadIdx.x] = in[threadIdx.x];
    FIX(__syncthreads();)
    out[threadIdx.x] = s[blockDim.x - 1 - threadIdx.x];  // race: It appears with each of the
}

template <class T> T *zeros(size_t count) {
    T *p;
    cudaMalloc(&p, count * sizeof(T));
    cudaMemset(p, 0, count * sizeof(T));
    return p;
}

void fixed_sizes(float *result) {
    int *i = zeros<int>(4096), *j = zeros<int>(4096);
    float *a = zeros<float>(4096), *b = zeros<float>(4096), *c = zeros<float>(1000), *sum, *input;
    reverse<<<1, 64>>>(i);
    transpose<<<dim3(4, 4), dim3(16, 16)>>>(a, b, 64);
    tree_sum<<<4, 256>>>(a, b);
    scan<<<1, 128>>>(i);
    no_barriers<<<1, 64>>>(a, b, 256);
    last_warp<<<1, 64>>>(a, b);
    variance<<<1, 128>>>(a, b);
    broadcast<<<1, 64>>>(a, b);
    total<<<4, 256>>>(i, j, 1000);
    largest<<<4, 256>>>(i, j);
    odd_even_sort<<<1, 32>>>(a);
    all_volatile<<<1, 64>>>(i);
    smooth<<<4, 256>>>(a, b, 1000);
    cleared_in_kernel<<<4, 64>>>(i, j);
    early_read<<<1, 64>>>(a, b);
    uneven_loop<<<1, 64>>>(a, b, 100);
    group_sync<<<1, 64>>>(i);
    ragged_shuffle<<<1, 64>>>(i, j, 50);
    small_block_minimum<<<1, 16>>>(i);
    take_slot<<<2, 32>>>(j, i);
    short_mask<<<1, 32>>>(i);
    odd_vote<<<1, 32>>>(i);
    header_first<<<1, 32>>>((char *)i);
    signed_index<<<dim3(256, 50000), 256>>>(zeros<float>(50000ul * 65536), 0);
    widened_late<<<5000000, 1000>>>(zeros<char>(5000000000), 5000000000);
    partial_tile<<<2, 128>>>(a, b, 200);
    histogram<<<4, 256>>>((unsigned char *)i, j);
    few_warps<<<1, 128>>>(a, b);
    cudaMalloc(&sum, sizeof(float));
    FIX(cudaMemset(sum, 0, sizeof(float));)
    accumulate<<<1, 32>>>(a, sum);
    cudaMalloc(&input, 256 * sizeof(float));
    FIX(cudaMemcpy(input, a, 256 * sizeof(float), cudaMemcpyDeviceToDevice);)
    doubled<<<2, 128>>>(input, b);
    sizes<<<1, 1>>>(4);
    early_exit<<<4, 256>>>(c, 1000);
    left_neighbour<<<1, 32>>>(a, b);
    right_neighbour<<<4, 256>>>(c, b, 1000);
    weighted<<<1, 32>>>(a);
    forgot_shared<<<1, 64, PICK(0, 256)>>>(a);
    cudaMemcpy(result, b, sizeof(float), cudaMemcpyDeviceToHost);
}

void run_time_sizes(int n, int threads, float *in, float *out) {
    any_size<<<(n + 255) / 256, 256>>>(zeros<float>(n), n);
    any_block<<<1, threads, threads * sizeof(float)>>>(in, out);
}
