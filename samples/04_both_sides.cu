// One function, compiled twice
// `blend` is compiled as an ordinary function for the host, and inlined into the kernel for the device.
#include <cstdio>

__host__ __device__ float blend(float from, float to, float t) {
    return from + t * (to - from);
}

__global__ void fade(float *pixels, float t) {
    pixels[threadIdx.x] = blend(pixels[threadIdx.x], 1.0f, t);
}

int main() {
    float *pixels;
    cudaMalloc(&pixels, 64 * sizeof(float));
    fade<<<1, 64>>>(pixels, 0.25f);
    printf("on the host: %f\n", blend(0.0f, 1.0f, 0.25f));
}
