// Each loop starts with TURN, which the test counts in the code. The analysis takes no notice of it.
#define TURN asm volatile("pmevent.mask %0;" ::"n"(__LINE__));

__global__ void plain(const float *x, float *out, int n) {
    float sum = 0;
    for (int i = 0; i < n; ++i) { TURN sum += x[i]; }
    *out = sum;
}

__global__ void everything_twice(const float *a, const float *b, float *out, int n) {
    float sum = 0;
#pragma unroll 1
    for (int i = 0; i < n; i += 2) { TURN sum += a[i] + b[i + 1]; }
    for (int i = 0; i < n; i += 2) { TURN sum += a[i] + a[i + 1]; }
    *out = sum;
}

__global__ void grid_stride(float *x, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) { TURN
        x[i] *= 2;
    }
}

__global__ void warp_stride(const float2 *x, float *out, int n) {
    float sum = 0;
    for (int i = threadIdx.x; i < n; i += 32) { TURN
        sum += x[i].x + x[i].y;
    }
    out[threadIdx.x] = sum;
}

__global__ void by_two(float *x, int n) {
#pragma unroll 2
    for (int i = 0; i < n; ++i) { TURN x[i] += 1; }
#pragma unroll 3
    for (int i = n; i > 0; --i) { TURN x[i] *= 3; }
#pragma unroll 8
    for (size_t i = 0; i < n; ++i) { TURN x[i] -= 5; }
}

__global__ void no_remainder(float *x, int n) {
#pragma unroll 8
    for (int i = 0; i < 1024; ++i) { TURN x[i * 32 + threadIdx.x] += 1; }
#pragma unroll 4
    for (int i = 0; i < 4096; i += 16) { TURN x[i + threadIdx.x] *= 3; }
    for (int i = 0; i < 1000; ++i) { TURN x[i] -= 5; }
}

__global__ void stencil(const float *__restrict__ a, float *__restrict__ out, int n) {
    for (int i = 1; i < n; ++i) { TURN
        out[i] = a[i - 1] + a[i] + a[i + 1];
    }
}

template <int TILE> __global__ void tiled(const float *a, const float *b, float *c, int n) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    float sum = 0;
    for (int t = 0; t < n; t += TILE) { TURN
        left[threadIdx.y][threadIdx.x] = a[threadIdx.y * n + t + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = b[(t + threadIdx.y) * n + threadIdx.x];
        __syncthreads();
        for (int k = 0; k < TILE; ++k)
            sum += left[threadIdx.y][k] * right[k][threadIdx.x];
        __syncthreads();
    }
    c[threadIdx.y * n + threadIdx.x] = sum;
}
template __global__ void tiled<16>(const float *, const float *, float *, int);

template <int WIDTH> __global__ void only_an_inner_loop(float *x, int n) {
    for (int i = threadIdx.x * WIDTH; i < n; i += 256 * WIDTH) { TURN
        for (int j = 0; j < WIDTH; ++j)
            x[i + j] = x[i + j] / x[j];
    }
}
template __global__ void only_an_inner_loop<4>(float *, int);

__global__ void halving(float *x) {
    for (int s = blockDim.x / 2; s > 0; s >>= 1) { TURN
        if (threadIdx.x < s) x[threadIdx.x] += x[threadIdx.x + s];
        __syncthreads();
    }
}

__global__ void searching(const int *next, int *out, int n) {
    int at = threadIdx.x;
    while (next[at] >= 0) { TURN at = next[at]; }
    do { TURN
        at = next[at + 1];
    } while (at > n);
#pragma unroll 4
    for (int i = 0; i < n; ++i) { TURN
        if (next[i] == at) break;
        out[i] = at;
    }
    while (true) { TURN
        if (atomicAdd(out, 1) > n) return;
    }
}

__global__ void integers(unsigned *out, int n) {
    unsigned hash = threadIdx.x;
    for (int i = 0; i < n; ++i) { TURN hash = (hash ^ hash >> 7) * 31; }
    *out = hash;
}

__device__ float dot(const float *a, const float *b, int n) {
    float sum = 0;
    for (int k = 0; k < n; ++k) { TURN sum += a[k] * b[k]; }
    return sum;
}

__global__ void inlined_twice(const float *a, const float *b, float *out, int n) {
    for (int row = 0; row < n; ++row) { TURN
        out[row] = dot(a + row * n, b, n);
        out[row] += dot(a, b + row, n / 2);
    }
}

__global__ void with_a_library_loop(float *x, int n) {
    extern __shared__ float total[];
#pragma unroll 1
    for (int i = 0; i < n; ++i) { TURN
        atomicAdd(total, x[i]);
    }
}

__global__ void vanishing(double *x) {
    double sum = x[threadIdx.x];
    for (int offset = 16; offset > 0; offset /= 2)
        sum += __shfl_down_sync(~0u, sum, offset);
    for (unsigned k = threadIdx.x % 8; k < 4; k += 8)
        x[k % 3 + k % 5] = sum;
}
