// An off-by-one bounds check
// 1,024 threads fill 1,000 floats, so 24 should be idle. With `<=`, one of them writes out of bounds.

__global__ void fill(float *values, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i <= n) values[i] = 1;
}

int main() {
    const int n = 1000;
    float *values;
    cudaMalloc(&values, n * sizeof(float));
    fill<<<(n + 255) / 256, 256>>>(values, n);
    return cudaDeviceSynchronize() != cudaSuccess;
}
