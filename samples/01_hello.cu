// Hello from the GPU
// One file holds host code and device code. In a kernel, `printf` compiles to a call to `vprintf`.
#include <cstdio>

__global__ void greet() {
    printf("block %u, thread %u\n", blockIdx.x, threadIdx.x);
}

int main() {
    greet<<<2, 3>>>();
    return cudaDeviceSynchronize() != cudaSuccess;
}
