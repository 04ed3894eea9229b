// A missing barrier
// Each thread reads an element that another thread writes, and nothing makes it wait for that write.

__global__ void reverse(int *values) {
    __shared__ int tile[64];
    tile[threadIdx.x] = values[threadIdx.x];
    values[threadIdx.x] = tile[63 - threadIdx.x];
}

int main() {
    int *values;
    cudaMalloc(&values, 64 * sizeof(int));
    cudaMemset(values, 0, 64 * sizeof(int));
    reverse<<<1, 64>>>(values);
    return cudaDeviceSynchronize() != cudaSuccess;
}
