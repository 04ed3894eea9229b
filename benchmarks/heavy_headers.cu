// A file whose compile time goes mostly to large headers, on the host side as much as on the device side.
#include <cub/block/block_reduce.cuh>
#include <cuda_fp16.h>
#include <thrust/device_vector.h>
#include <thrust/transform_reduce.h>

template <class T, int TILE, int EACH>
__global__ void multiply(const T *a, const T *b, float *c, int n) {
    constexpr int SIDE = TILE / EACH;
    __shared__ float left[TILE][TILE + 1], right[TILE][TILE];
    float sums[EACH][EACH] = {};
    const int row = blockIdx.y * TILE, column = blockIdx.x * TILE;
    for (int step = 0; step < n; step += TILE) {
        for (int y = threadIdx.y; y < TILE; y += SIDE)
            for (int x = threadIdx.x; x < TILE; x += SIDE) {
                left[y][x] = a[(row + y) * n + step + x];
                right[y][x] = b[(step + y) * n + column + x];
            }
        __syncthreads();
#pragma unroll 8
        for (int k = 0; k < TILE; ++k)
            for (int y = 0; y < EACH; ++y)
                for (int x = 0; x < EACH; ++x)
                    sums[y][x] += left[threadIdx.y + y * SIDE][k] * right[k][threadIdx.x + x * SIDE];
        __syncthreads();
    }
    for (int y = 0; y < EACH; ++y)
        for (int x = 0; x < EACH; ++x)
            c[(row + threadIdx.y + y * SIDE) * n + column + threadIdx.x + x * SIDE] = sums[y][x];
}

template <int THREADS>
__global__ void normalise(float *c, int n) {
    using Reduce = cub::BlockReduce<float, THREADS>;
    __shared__ typename Reduce::TempStorage storage;
    __shared__ float total;
    float *row = c + blockIdx.x * n, sum = 0;
    for (int i = threadIdx.x; i < n; i += THREADS) sum += expf(row[i]);
    sum = Reduce(storage).Sum(sum);
    if (threadIdx.x == 0) total = sum;
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += THREADS) row[i] = expf(row[i]) / total;
}

struct Square {
    __host__ __device__ float operator()(float x) const { return x * x; }
};

template <class T, int TILE, int EACH>
float layer(const T *a, const T *b, thrust::device_vector<float> &c, int n) {
    multiply<T, TILE, EACH><<<dim3(n / TILE, n / TILE), dim3(TILE / EACH, TILE / EACH)>>>(a, b, c.data().get(), n);
    normalise<TILE * 4><<<n, TILE * 4>>>(c.data().get(), n);
    return thrust::transform_reduce(c.begin(), c.end(), Square(), 0.0f, cuda::std::plus<float>());
}

template <class T>
float layers(const T *a, const T *b, int n) {
    thrust::device_vector<float> c(n * n);
    return layer<T, 16, 1>(a, b, c, n) + layer<T, 32, 2>(a, b, c, n) + layer<T, 64, 4>(a, b, c, n);
}

template float layers(const float *, const float *, int);
template float layers(const __half *, const __half *, int);
