// What a launch does to the cost of one kernel, and kernels that are hard to follow.
__global__ void copy(const float *in, float *out) { out[threadIdx.x] = in[threadIdx.x]; }

__global__ void endless(volatile int *p) {
    for (;;) p[2 * threadIdx.x] = 1;
}

__global__ void positive(const float *in, float *out) {
    if (in[threadIdx.x] > 0)
        out[threadIdx.x] = 1;
    if (in[0] > 0)
        out[3 * threadIdx.x] = 2;
}

__global__ void open_rows(const float *in, float *out, int width) {
    out[threadIdx.y * width + threadIdx.x] = in[threadIdx.x * width + threadIdx.y];
}

void run(int *p) {
    float *a, *b;
    cudaMalloc(&a, 4096);
    cudaMalloc(&b, 4096);
    copy<<<1, 32>>>(a + 1, &b[8]);
    endless<<<2147483647, 1024>>>(p);
    positive<<<1, 32>>>(a, b);
}

__global__ void with_literal(float *p, int i) {  // for sm_80, ptxas takes the 4 of `p + 4` from a bank of its own
    float x = 0;
#pragma unroll
    for (int n = 1; n < 16; ++n) {
        x = x * p[i + n] + n;
        if (x > 9) p[n] = x;
    }
}
