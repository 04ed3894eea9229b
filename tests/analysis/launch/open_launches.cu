// cuinspect: --assume rows=64
__global__ void scale(float *p, int n, float by) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) p[i] *= by;
}
__global__ void tiled(float *p, int width) {
    __shared__ float tile[32][33];
    tile[threadIdx.y][threadIdx.x] = p[blockIdx.y * width + threadIdx.x];
    __syncthreads();
    p[threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
__global__ void __launch_bounds__(128) bounded(float *p, int offset) { p[threadIdx.x + offset] = 1; }

void settled(float *p) { scale<<<4, 256>>>(p, 1000, 2); }
void open(float *p, int count, int block_size) { scale<<<(count + block_size - 1) / block_size, block_size>>>(p, count, 2); }
void by_comment(float *p, int rows) { scale<<<rows, 32>>>(p, 32 * rows, 2); }
