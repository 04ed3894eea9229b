// Launches whose totals Nsight Compute counted; profile.json has them.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>
#include <vector>

__global__ void scale(const float *in, float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = 2.0f * in[i] + 1.0f;
}
__global__ void oversized(float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = 1.0f;
}
__global__ void grid_stride(const double *in, double *out, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) out[i] = in[i] * in[i];
}
__global__ void every_third(const float *in, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[3 * i];
}
__global__ void ragged_image(const float *in, float *out, int width, int height) {
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    if (x < width && y < height) out[y * width + x] = in[y * width + x] * 0.5f;
}
__global__ void stencil(const float *in, float *out, int side) {
    int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y, i = y * side + x;
    if (x > 0 && y > 0 && x < side - 1 && y < side - 1) out[i] = in[i - 1] + in[i + 1] + in[i - side] + in[i + side];
}
__global__ void transpose(const float *in, float *out, int side) {
    __shared__ float tile[32][32];
    for (int y = threadIdx.y; y < 32; y += 8) tile[y][threadIdx.x] = in[(blockIdx.y * 32 + y) * side + blockIdx.x * 32 + threadIdx.x];
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += 8) out[(blockIdx.x * 32 + y) * side + blockIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][y];
}
__global__ void lower_triangle(const float *in, float *out, int side) {
    int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
    if (x <= y) out[y * side + x] = in[y * side + x] + 1.0f;
}
__global__ void prefix(const float *in, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int j = 0; j <= i; ++j) sum += in[j];
    out[i] = sum;
}
__global__ void growing_nest(const float *in, float *out, int n) {
    float sum = 0;
    for (int i = 0; i < n; ++i)
        for (int j = 0; j < i; ++j) sum += in[j * 64 + threadIdx.x] * i;
    out[blockIdx.x * 64 + threadIdx.x] = sum;
}
__global__ void every_fifth_block(float *out) {
    if (blockIdx.x % 5 == 3) out[blockIdx.x * 128 + threadIdx.x] = 1.0f;
}
__global__ void row_sums(const float *in, float *out, int rows, int columns) {
    __shared__ float partial[128];
    for (int row = blockIdx.x; row < rows; row += gridDim.x) {
        float sum = 0;
        for (int c = threadIdx.x; c < columns; c += blockDim.x) sum += in[row * columns + c];
        partial[threadIdx.x] = sum;
        for (int step = blockDim.x / 2; step > 0; step /= 2) {
            __syncthreads();
            if (threadIdx.x < step) partial[threadIdx.x] += partial[threadIdx.x + step];
        }
        if (threadIdx.x == 0) out[row] = partial[0];
        __syncthreads();
    }
}
__global__ void divide(const float *in, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = 3.0f / sqrtf(in[i]);
}
__global__ void two_paths(float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i % 2) for (int k = 0; k < n; ++k) out[i] += k;
    else for (int k = 0; k < n; ++k) out[i + 65536] *= 1.5f;
}
__device__ float element(const float *from, int index) { return from[index]; }
__global__ void two_calls(const float *in, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float near = element(in, i);
    float far = element(in, 8 * i + 8);
    out[i] = near + far;
}
__global__ void pipelined(const float4 *in, float *out, int tiles) {
    __shared__ float4 stage[3][128];
    float sum = 0;
    for (int tile = 0, slot = 0; tile < tiles; ++tile, slot = slot == 2 ? 0 : slot + 1) {
        __pipeline_memcpy_async(&stage[slot][threadIdx.x], &in[(tile * gridDim.x + blockIdx.x) * 128 + threadIdx.x], 16);
        __pipeline_commit();
        __pipeline_wait_prior(0);
        __syncthreads();
        sum += stage[slot][127 - threadIdx.x].x;
    }
    out[blockIdx.x * 128 + threadIdx.x] = sum;
}
__global__ void tensor(const half *a, const half *b, float *c, int n) {
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, col_major> right;
    fragment<accumulator, 16, 16, 16, float> total;
    fill_fragment(total, 0.0f);
    for (int k = 0; k < n; k += 16) {
        load_matrix_sync(left, a + blockIdx.y * 16 * n + k, n);
        load_matrix_sync(right, b + blockIdx.x * 16 * n + k, n);
        mma_sync(total, left, right, total);
    }
    store_matrix_sync(c + (blockIdx.y * n + blockIdx.x) * 16, total, n, mem_row_major);
}
__global__ void gather(const int *places, const float *in, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (places[i] % 3) out[i] = in[places[i]];
}

int main(int argc, char **) {
    const int count = 1 << 22, few = 1 << 13;
    float *a, *b;
    int *places;
    cudaMalloc(&a, count * sizeof(float));
    cudaMalloc(&b, count * sizeof(float));
    cudaMalloc(&places, few * sizeof(int));
    std::vector<float> twos(count, 2.0f);
    std::vector<int> scattered(few);
    for (int i = 0; i < few; ++i) scattered[i] = i * i % 1021;
    cudaMemcpy(a, twos.data(), count * sizeof(float), cudaMemcpyHostToDevice);
    cudaMemcpy(places, scattered.data(), few * sizeof(int), cudaMemcpyHostToDevice);
    gather<<<few / 128, 128>>>(places, a, b);
    if (argc == 1) return cudaDeviceSynchronize();  // the rest takes long without a GPU
    scale<<<(777777 + 255) / 256, 256>>>(a, b, 777777);
    oversized<<<5000, 128>>>(b, 200001);
    grid_stride<<<40, 128>>>((double *)a, (double *)b, 2000000);
    every_third<<<256, 256>>>(a, b);
    ragged_image<<<dim3(32, 88), dim3(32, 8)>>>(a, b, 1001, 701);
    stencil<<<dim3(64, 64), dim3(16, 16)>>>(a, b, 1024);
    transpose<<<dim3(32, 32), dim3(32, 8)>>>(a, b, 1024);
    lower_triangle<<<dim3(128, 128), dim3(16, 16)>>>(a, b, 2048);
    prefix<<<128, 128>>>(a, b);
    growing_nest<<<2, 64>>>(a, b, 1000);
    every_fifth_block<<<4000, 128>>>(b);
    row_sums<<<16, 128>>>(a, b, 2000, 2000);
    divide<<<512, 256>>>(a, b);
    two_paths<<<64, 256>>>(b, 5);
    two_calls<<<256, 128>>>(a, b);
    pipelined<<<16, 128>>>((float4 *)a, b, 500);
    tensor<<<dim3(64, 64), 32>>>((half *)a, (half *)a + (1 << 20), b, 1024);
    return cudaDeviceSynchronize();
}
