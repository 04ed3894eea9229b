// A two-dimensional grid
// Grid and block dimensions are not kernel parameters. The kernel reads them from special registers.
__global__ void mirror(const float *in, float *out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height)
        out[y * width + x] = in[y * width + (width - 1 - x)];
}

int main() {
    const int width = 1920, height = 1080;
    float *in, *out;
    cudaMalloc(&in, width * height * sizeof(float));
    cudaMalloc(&out, width * height * sizeof(float));
    dim3 block(16, 16);
    dim3 grid((width + 15) / 16, (height + 15) / 16);
    mirror<<<grid, block>>>(in, out, width, height);
}
