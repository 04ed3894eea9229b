// Pointers on the wrong side
// A pointer's type does not say which side it points to, so nvcc accepts all three of these mistakes.
#include <cstdio>

__global__ void fill(float *values) { values[threadIdx.x] = 1; }

int main() {
    float on_host[32], *on_device;
    cudaMalloc(&on_device, 32 * sizeof(float));
    fill<<<1, 32>>>(on_host);
    cudaMemcpy(on_device, on_host, 32 * sizeof(float), cudaMemcpyDeviceToHost);
    printf("%f\n", on_device[0]);
}
