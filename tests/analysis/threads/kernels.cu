#include <cstdio>
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
__global__ void add(const float *a, float *c, int n) {
    int i = INDEX;
    if (i < n) c[i] = a[i] + 1;
}
__global__ void image(float *p, int w, int h) {
    int x = INDEX, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= w || y >= h) return;
    p[y * w + x] = 0;
}
__global__ void interior(float *p, size_t n) {
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i > 2 && i < n - 1) p[i] = p[i - 1];
}
__global__ void triangle(float *p) {
    int x = INDEX, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < y) p[y * 64 + x] = 0;
}
__global__ void odd(float *p) {
    if (threadIdx.x % 3) p[threadIdx.x] = sinf(p[0]);
}
__global__ void hello(int base) {
    printf("%2d:%u %x %c %f%%\n", base - (int)INDEX, blockIdx.x, 250 + threadIdx.x, 'a' + threadIdx.x, 0.5f * threadIdx.x);
}
__global__ void endless(volatile int *p) { for (;;) p[threadIdx.x] = 1; }
__global__ void strided(float *p, int n) {
    for (int i = INDEX; i <= n; i += gridDim.x * blockDim.x) p[i] = 0;
}
__global__ void rows(float *p, int w, int h) {
    int x = INDEX, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < w && y <= h) p[y * w + x] = 0;
}
__global__ void pooled(float *p) {
    extern __shared__ float pool[];
    pool[threadIdx.x] = threadIdx.x;
    __syncthreads();
    *p = pool[0];
}
__global__ void optional(float *p, const float *extra) { if (extra) p[threadIdx.x + 100] = 1; }
__global__ void blur(const float *in, float *out) { out[INDEX] = in[INDEX] + in[INDEX + 1] + in[INDEX + 2]; }
__global__ void gather(const int *at, float *p) { p[INDEX] = p[at[INDEX]]; }
__global__ void late_guard(char3 *pixels, int n) {
    if (INDEX < n) pixels[INDEX] = make_char3(1, 2, 3);
    __syncthreads();
}
__global__ void crowded(float *p) { p[INDEX] = 0; }
__global__ void per_block(float *p) { if (threadIdx.x == 0) p[blockIdx.x] = 0; }
__global__ void alternate(int *p) { if (threadIdx.x % 2) atomicAdd(p, 1); }
__global__ void first_lane(int *p) { if (threadIdx.x == 0) p[blockIdx.x] = 1; }
__global__ void two_paths(float *p) {
    float x = p[threadIdx.x];
    if (threadIdx.x % 2) x = expf(x) * exp2f(x + 1) * __sinf(x) * __cosf(x) * __logf(x) + __tanf(x * x);
    p[threadIdx.x] = x;
}
__global__ void summed_index(int *p) { p[blockIdx.x + threadIdx.x] = 1; }
__global__ void tickets() {
    __shared__ int next;
    next = 0;
    __syncthreads();
    printf("%d\n", atomicAdd(&next, 1));
}
__global__ void sum_modulo(const float *in, float *out) {
    __shared__ float s[256];
    int t = threadIdx.x;
    s[t] = in[blockIdx.x * 256 + t];
    __syncthreads();
    for (int stride = 1; stride < 256; stride *= 2) {
        if (t % (2 * stride) == 0) s[t] += s[t + stride];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = s[0];
}
__global__ void sum_strided(const float *in, float *out) {
    __shared__ float s[256];
    int t = threadIdx.x;
    s[t] = in[blockIdx.x * 256 + t];
    __syncthreads();
    for (int stride = 1; stride < 256; stride *= 2) {
        int i = 2 * stride * t;
        if (i < 256) s[i] += s[i + stride];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = s[0];
}
__global__ void sum_sequential(const float *in, float *out) {
    __shared__ float s[256];
    int t = threadIdx.x;
    s[t] = in[blockIdx.x * 256 + t];
    __syncthreads();
    for (int stride = 128; stride > 0; stride /= 2) {
        if (t < stride) s[t] += s[t + stride];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = s[0];
}

void run(float *any, int open) {
    add<<<3907, 256>>>(any, any, 1000000);
    image<<<dim3(7, 5), dim3(16, 16)>>>(any, 100, 70);
    interior<<<9, 48>>>(any, 300);
    triangle<<<dim3(2, 4), dim3(32, 16)>>>(any);
    odd<<<1, 32>>>(any);
    alternate<<<64, 256>>>((int *)any);
    first_lane<<<1000000, 256>>>((int *)any);
    two_paths<<<1, 32>>>(any);
    summed_index<<<4, 256>>>((int *)any);
    tickets<<<1, 4>>>();
    sum_modulo<<<4, 256>>>(any, any);
    sum_strided<<<4, 256>>>(any, any);
    sum_sequential<<<4, 256>>>(any, any);
    hello<<<2, 2>>>(1);
    endless<<<dim3(2147483647, 65535), 1024>>>((int *)any);
    float *p;
    cudaMalloc(&p, 4000);
    strided<<<2, 96>>>(p, 1000);  // thread 40 of block 0 writes `p[1000]`
    rows<<<dim3(9, 9), dim3(16, 16)>>>(p, 50, 20);  // thread (0, 4) of block (0, 1) writes `p[1000]`
    pooled<<<open, 64, 64>>>(any);  // thread 16 of block 0 writes `pool[16]`
    add<<<(open + 255) / 256, 256>>>(p, p, open);
    add<<<8, 256>>>(p, p, open);
    pooled<<<1, open, 64>>>(any);
    add<<<2, 256>>>(p, p + 500, 501);  // thread 244 of block 1 writes `c[500]`, bytes 4,000 to 4,003 of the allocation
    add<<<2, 256>>>(p + 500, &p[500], 500);
    blur<<<1, 32>>>(any, any);
    gather<<<1, 32>>>((int *)any, any);
    late_guard<<<1, 64>>>((char3 *)any, 50);
    crowded<<<1, 2048>>>(any);
    per_block<<<1001, 256>>>(p);  // thread 0 of block 1,000 writes `p[1000]`
    optional<<<1, 1024>>>(p, nullptr);
}
