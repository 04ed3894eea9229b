// Hello from the GPU
// One file holds two programs. The device's `printf` becomes a call to `vprintf`, and its format a byte array.
#include <cstdio>

__global__ void greet() {
    printf("block %u, thread %u\n", blockIdx.x, threadIdx.x);
}

int main() {
    greet<<<2, 3>>>();
    return cudaDeviceSynchronize() != cudaSuccess;
}
