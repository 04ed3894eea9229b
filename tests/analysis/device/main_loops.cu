__global__ void locked(const float *a, float *c, volatile int *turn, int n) {
    float sum = 0;
#pragma unroll 1
    for (int t = 0; t < n; t++) {
        sum += a[t] * sum;
        if (t == n - 1)
            while (*turn != blockIdx.x) {}
    }
    c[threadIdx.x] = sum;
}

__device__ __forceinline__ void product(float (&d)[4], size_t a, size_t b) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%0,%1,%2,%3}, %4, %5, 1, 1, 1, 0, 0;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                 : "l"(a), "l"(b));
}

__global__ void products(float *out, size_t a, size_t b, int n) {
    float d[4] = {};
    for (int i = 0; i < n; i++) {
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        product(d, a + i, b);
        d[0] *= 0.5f;
        product(d, a + i + 2, b + 2);
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
    }
    out[threadIdx.x] = d[0] + d[1] + d[2] + d[3];
}

__global__ void staged(const float *a, float *c, int n) {
    __shared__ float tile[1024];
    float sum = 0;
    for (int t = 0; t < n; t++) {
#pragma unroll 1
        for (int i = threadIdx.x; i < 1024; i += blockDim.x) tile[i] = a[t * 1024 + i];
        __syncthreads();
#pragma unroll
        for (int k = 0; k < 128; k++) sum += tile[k] * tile[k + threadIdx.x];
        __syncthreads();
    }
    c[threadIdx.x] = sum;
}

__global__ void waiting(volatile int *flag) {
    while (!*flag) {}
}
