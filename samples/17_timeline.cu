// Allocate, copy, launch, wait
// Launches are asynchronous. The copies block, but nothing waits for the last kernel, so it may print nothing.
#include <cstdio>

__global__ void twice(float *values) { values[threadIdx.x] *= 2; }
__global__ void goodbye() { printf("goodbye from the GPU\n"); }

int main() {
    float values[256] = {1}, *on_device;
    cudaMalloc(&on_device, sizeof(float) * 256);
    cudaMemcpy(on_device, values, sizeof(float) * 256, cudaMemcpyHostToDevice);
    for (int round = 0; round < 3; round++)
        twice<<<1, 256>>>(on_device);
    cudaMemcpy(values, on_device, sizeof(float) * 256, cudaMemcpyDeviceToHost);
    goodbye<<<1, 1>>>();
}
