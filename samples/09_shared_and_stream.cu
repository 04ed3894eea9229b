// Shared memory and a stream in the launch
// The cubin records only static shared memory. The launch's third argument sizes the dynamic shared memory.
__global__ void rotate(int *values) {
    extern __shared__ int ring[];
    __shared__ int shift;
    ring[threadIdx.x] = values[threadIdx.x];
    if (threadIdx.x == 0) shift = values[0] & 7;
    __syncthreads();
    values[threadIdx.x] = ring[(threadIdx.x + shift) & 127];
}

int main() {
    int *values;
    cudaStream_t stream;
    cudaMalloc(&values, 128 * sizeof(int));
    cudaMemset(values, 0, 128 * sizeof(int));
    cudaStreamCreate(&stream);
    rotate<<<1, 128, 128 * sizeof(int), stream>>>(values);
    return cudaStreamSynchronize(stream) != cudaSuccess;
}
