__global__ void add(const float *a, const float *b, float *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] * 0.1f + b[i];
}
__global__ void rotate(int *a, int *b) {
    int old = a[threadIdx.x];
    a[threadIdx.x] = b[threadIdx.x];
    b[threadIdx.x] = old;
}
__global__ void stride(float *a, int n) {
#pragma unroll 1
    for (int i = threadIdx.x; i < n; i += blockDim.x) a[i] = 1.5f;
}
struct Point { float x, y; };
__global__ void punned(float *a, Point *p, int n) {
    a[0] = __int_as_float(__float_as_int(a[1]) + n);
    p[n].y = 2;
    ((char *)a)[n] = 1;
}
__global__ void ranged(int *a, int n, unsigned u) {
    if (n >= 1 && n <= 7) a[0] = (int)u >> 3;
}
__global__ void reread(volatile int *a) { a[0] = a[1] - a[1]; }
__global__ void sizes(unsigned *out) {
    out[0] = blockDim.x, out[2] = blockDim.y, out[4] = blockDim.z;
    out[6] = gridDim.x, out[8] = gridDim.y, out[10] = gridDim.z;
}
__global__ void widened(long long *a, int n, unsigned u) {
    a[0] = (int)u;
    a[1] = (unsigned)n;
    if ((int)(u + 1) < n) a[2] = (int)threadIdx.x / n;
}
