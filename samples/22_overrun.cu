// One thread too many
// Four blocks of 256 are 1,024 threads for 1,000 floats. The test should send 24 of them home, but `<=` lets one stay.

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
