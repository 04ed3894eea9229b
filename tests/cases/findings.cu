// A line that must get a finding is marked with its kind.
#include <cstdio>
#include <vector>

__global__ void scale(float *x, float factor, int n) {
    if (threadIdx.x < n) x[threadIdx.x] *= factor;
}
__global__ void promoted(float *x) {
    x[0] = x[1] * 0.3 + x[2];  // double_literal
    x[3] = x[4] * 0.3f;
    x[5] = x[6] * 0.5;
}
__global__ void deliberate(float *x) { x[0] = (double)x[1] * 0.3; }
struct Body { double mass; };
__global__ void member(float *x, Body *body) { x[0] = body->mass * 0.3; }
__global__ void histogram(const int *in, int *out, int n) {
    int bins[64] = {};  // local_array
    for (int i = 0; i < n; ++i) ++bins[in[i] & 63];
    *out = bins[n & 63];
}
__global__ void library_stack(float *x) {
    float pair[2] = {x[0], x[1]};
    printf("%f %f\n", pair[0], pair[1]);
    x[2] = sinf(pair[0]) * (float)(1.0 / 3.0), x[3] = cosf(pair[1]) * 2.0;
}
__global__ void __launch_bounds__(1024, 2) squeezed(float *data, int rounds) {  // register_spill
    float live[48];
#pragma unroll
    for (int i = 0; i < 48; ++i) live[i] = data[threadIdx.x + 1024 * i];
#pragma unroll 1
    for (int round = 0; round < rounds; ++round)
#pragma unroll
        for (int i = 0; i < 48; ++i) live[i] = live[i] * live[(i + 1) % 48] + 1.0f;
#pragma unroll
    for (int i = 0; i < 48; ++i) data[threadIdx.x + 1024 * i] = live[i];
}
__global__ void forgotten();
__global__ void forgotten() {}  // unused_kernel
__global__ void by_pointer() {}
template <class T> __global__ void instantiated(T) {}
template __global__ void instantiated<int>(int);

int main(int argc, char **) {
    float *x; cudaMalloc(&x, 1 << 20);
    std::vector<float> host(argc * 1000ull);
    double step = 0.1 * argc;
    const size_t small = 100;
    scale<<<1, 32>>>(x, step, 1);  // narrowed_argument
    scale<<<1, 32>>>(x, 1.0f, host.size());  // narrowed_argument
    scale<<<1, 32>>>(x, 1.0f, 2.5f);  // narrowed_argument
    scale<<<1, 32>>>(x, (float)step, small);
    scale<<<1, 32>>>(x, 2.0, argc);
    scale<<<1, 2048>>>(x, 1, 1);  // launch_fails
    promoted<<<1, 1>>>(x), deliberate<<<1, 1>>>(x), member<<<1, 1>>>(x, nullptr), library_stack<<<1, 1>>>(x);
    histogram<<<1, 1>>>(nullptr, nullptr, 0), squeezed<<<1, 1>>>(x, 1);
    return cudaLaunchKernel((void *)by_pointer, 1, 1, nullptr, 0, 0);
}
