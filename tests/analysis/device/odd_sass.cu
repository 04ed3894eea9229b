// For sm_80, where each of these compiles to something that looks like what it is not.
extern "C" {
// ptxas pads cp.async with shared loads that never execute.
__global__ void padded(const uint4 *in, unsigned *out, int n) {
    __shared__ uint4 rows[32];
    unsigned address = __cvta_generic_to_shared(rows + threadIdx.x), sum = 0, word;
#pragma unroll 1
    for (int i = 0; i < n; i++) {
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16; cp.async.wait_all;" ::"r"(address), "l"(in + i * 32 + threadIdx.x));
        __syncthreads();
        asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(word) : "r"(address));
        sum += word;
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// It leaves a long loop by a CALL.
__global__ void lengthy(float *x, int n) {
    float a = x[0], b = x[1];
#pragma unroll 1
    for (int i = 0; i < n; i++) {
#pragma unroll
        for (int j = 0; j < 300; j++) a = a * b + 1, b = b * a + 2;
    }
    x[0] = a + b;
}

// Its jump table may seem to lead to the padding after EXIT, which branches to itself.
__global__ void switched(double *__restrict__ x, const double *__restrict__ y, int mode, int n) {
    int i = threadIdx.x;
    if (mode == 1) x[i] = y[i] + y[i + n], x[i + 64] = y[i + 2] - y[i + 3];
    else if (mode == 2) x[i + 1] = y[i + 4] * y[i + 2 * n], x[i + n] = y[i + 5] * 3;
    else if (mode == 3) x[i + 2 * n] = y[i + 6], x[i + 99] = y[i + 3 * n] - 1;
    else if (mode == 4) x[i + 4] = y[i + 4 * n] + 2;
}

// The inner loop has more instructions than the outer one has of its own.
__global__ void fetching(const float *in, float *out, int n, int width) {
    __shared__ float tile[1024];
    float sum = 0;
#pragma unroll 1
    for (int i = 0; i < n; i++) {
#pragma unroll 1
        for (int j = threadIdx.x; j < width; j += 32) tile[j] = in[i * width + j];
        __syncthreads();
        sum += tile[i] * sum;
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}
}
