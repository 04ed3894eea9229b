// Templates and constexpr
// Each instantiation is a kernel with its own stub. A template that is never instantiated produces no code.
__host__ __device__ constexpr int factorial(int n) {
    return n < 2 ? 1 : n * factorial(n - 1);
}

template <typename T, int N>
__global__ void scale(T *values) {
    constexpr int factor = factorial(N);
    values[threadIdx.x] *= factor;
}

template <typename T>
__global__ void clear(T *values) { values[threadIdx.x] = T(); }

void run(int *counts, float *weights) {
    scale<int, 3><<<1, 32>>>(counts);
    scale<float, 5><<<1, 32>>>(weights);
}
