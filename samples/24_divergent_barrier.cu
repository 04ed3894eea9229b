// A barrier inside a branch
// Every thread of a block must reach the same `__syncthreads()`. Here the threads that have finished adding skip it.

__global__ void sum(const float *values, float *totals) {
    __shared__ float partial[256];
    int t = threadIdx.x;
    partial[t] = values[t];
    __syncthreads();
    for (int stride = 128; stride > 0; stride /= 2) {
        if (t < stride) {
            partial[t] += partial[t + stride];
            __syncthreads();
        }
    }
    totals[t] = partial[0];
}

int main() {
    float *values, *totals;
    cudaMalloc(&values, 256 * sizeof(float));
    cudaMalloc(&totals, 256 * sizeof(float));
    cudaMemset(values, 0, 256 * sizeof(float));
    sum<<<1, 256>>>(values, totals);
    return cudaDeviceSynchronize() != cudaSuccess;
}
