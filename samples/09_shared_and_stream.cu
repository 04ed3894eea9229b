// Shared memory and a stream in the launch
// The cubin counts only the shared memory with a fixed size. The rest is the launch's third argument.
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
    cudaStreamCreate(&stream);
    rotate<<<1, 128, 128 * sizeof(int), stream>>>(values);
    return cudaStreamSynchronize(stream) != cudaSuccess;
}
