// Device, constant and managed variables
// Each is stored in the device module, and has a shadow variable on the host that is registered before `main`.
__constant__ float limits[2];
__device__ unsigned outliers;
__managed__ float last_seen;

__global__ void screen(const float *readings) {
    float value = readings[threadIdx.x];
    if (value < limits[0] || value > limits[1]) {
        atomicAdd(&outliers, 1);
        last_seen = value;
    }
}

float run(const float *readings) {
    const float range[2] = {-40.0f, 85.0f};
    cudaMemcpyToSymbol(limits, range, sizeof range);
    screen<<<1, 256>>>(readings);
    cudaDeviceSynchronize();
    return last_seen;
}
