// Mixing up host and device pointers
// A pointer's type does not say whether it points to host or device memory, so all three mistakes compile.
#include <cstdio>

__global__ void fill(float *values) { values[threadIdx.x] = 1; }

int main() {
    float on_host[32], *on_device;
    cudaMalloc(&on_device, 32 * sizeof(float));
    fill<<<1, 32>>>(on_host);
    cudaMemcpy(on_device, on_host, 32 * sizeof(float), cudaMemcpyDeviceToHost);
    printf("%f\n", on_device[0]);
}
