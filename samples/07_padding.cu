// float4 loads, and padding between parameters
// A `float4` is aligned to 16 bytes. That allows one vectorized load, but needs padding between parameters.
__global__ void tint(bool enabled, float4 colour, short count, float4 *image) {
    if (!enabled || threadIdx.x >= count) return;
    float4 p = image[threadIdx.x];
    image[threadIdx.x] = make_float4(p.x * colour.x, p.y * colour.y,
                                     p.z * colour.z, p.w * colour.w);
}

int main() {
    float4 *image;
    cudaMalloc(&image, 128 * sizeof(float4));
    tint<<<1, 128>>>(true, make_float4(1, 0.5f, 0.5f, 1), 100, image);
}
