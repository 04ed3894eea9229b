// Coalesced and uncoalesced access
// Both kernels double a matrix. With a stride of one row between threads, a request needs 32 sectors instead of 4.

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
