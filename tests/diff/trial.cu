// Each kernel is built with and without -DNEW. Those named keeps_* compute the same either way.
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
    PICK(__syncthreads(), (void)0);
    out[threadIdx.x] = stage[63 - threadIdx.x];
}

__constant__ int table[4] = {1, 2, 3, PICK(4, 5)};
__global__ void tabled(int *out) { out[threadIdx.x] = table[threadIdx.x & 3]; }

__device__ __noinline__ void mark(int *out) { out[5] = PICK(7, 8); }
__global__ void calling(int *out) { mark(out); }

void launch(float *x, int *y) {
    keeps_padded<<<1, dim3(16, 16)>>>(x, x + 256);
    unguarded<<<1, 64>>>(y, y);
}
