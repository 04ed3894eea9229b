// A bank conflict, and its fix
// Reading a column of a 32 by 32 tile is a 32-way bank conflict. Padding each row by one float removes it.

__global__ void transpose(const float *in, float *out, int width) {
    __shared__ float tile[32][32];
    int left = blockIdx.x * 32, top = blockIdx.y * 32;
    tile[threadIdx.y][threadIdx.x] = in[(top + threadIdx.y) * width + left + threadIdx.x];
    __syncthreads();
    float value = tile[threadIdx.x][threadIdx.y];
    out[(left + threadIdx.y) * width + top + threadIdx.x] = value;
}

__global__ void transpose_padded(const float *in, float *out, int width) {
    __shared__ float tile[32][33];
    int left = blockIdx.x * 32, top = blockIdx.y * 32;
    tile[threadIdx.y][threadIdx.x] = in[(top + threadIdx.y) * width + left + threadIdx.x];
    __syncthreads();
    float value = tile[threadIdx.x][threadIdx.y];
    out[(left + threadIdx.y) * width + top + threadIdx.x] = value;
}

int main() {
    const int width = 1024;
    float *in, *out;
    cudaMalloc(&in, width * width * sizeof(float));
    cudaMalloc(&out, width * width * sizeof(float));
    dim3 block(32, 32), grid(width / 32, width / 32);
    transpose<<<grid, block>>>(in, out, width);
    transpose_padded<<<grid, block>>>(in, out, width);
    return cudaDeviceSynchronize() != cudaSuccess;
}
