// One struct, two layouts
// Host and device code are compiled separately. The host passes 8 bytes, but the kernel reads `scale` at byte 16.
struct Settings {
    int steps;
#ifdef __CUDA_ARCH__
    double running_total;
#endif
    float scale;
};

__global__ void apply(Settings settings, float *out) {
    auto scaled = settings.steps * settings.scale;
    out[threadIdx.x] = scaled;
}

int main() {
    float *out;
    cudaMalloc(&out, 32 * sizeof(float));
    apply<<<1, 32>>>(Settings{}, out);
    cudaDeviceSynchronize();
}
