// Along a row, or down a column
// Both kernels double a matrix. Where neighbouring threads are a row apart, a warp touches 8 times the sectors.

__global__ void along_rows(float *matrix, int width) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    matrix[row * width + column] *= 2;
}

__global__ void down_columns(float *matrix, int width) {
    int row = blockIdx.x * blockDim.x + threadIdx.x, column = blockIdx.y * blockDim.y + threadIdx.y;
    matrix[row * width + column] *= 2;
}

int main() {
    const int width = 1024;
    float *matrix;
    cudaMalloc(&matrix, width * width * sizeof(float));
    dim3 block(32, 8), grid(width / 32, width / 8);
    along_rows<<<grid, block>>>(matrix, width);
    down_columns<<<grid, block>>>(matrix, width);
    return cudaDeviceSynchronize() != cudaSuccess;
}
