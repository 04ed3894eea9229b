// Valid both as CUDA and, with the definitions in simulating.py, as OpenCL C.
#ifdef __CUDACC__
#define KERNEL extern "C" __global__
#define GLOBAL
#endif

KERNEL void vector_add(GLOBAL const float *a, GLOBAL const float *b, GLOBAL float *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}

KERNEL void tiled_product(GLOBAL const float *a, GLOBAL const float *b, GLOBAL float *c, int n) {
    __shared__ float a_tile[16][16], b_tile[16][16];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 16 + x, row = blockIdx.y * 16 + y;
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        a_tile[y][x] = a[row * n + start + x];
        b_tile[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < 16; ++k) sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

KERNEL void serial_add(GLOBAL const float *a, GLOBAL const float *b, GLOBAL float *c, int n) {
    for (int i = 0; i < n; ++i) c[i] = a[i] + b[i];
}
