// A comment such as "side: host" at the end of a line is what the test expects of that line.
#include <cassert>                                            // side: neither
#include "helpers.cuh"

__device__ int late(int);
int late(int x) { return x + 7; }                             // side: device

struct Meter {
    float length;                                             // side: both
    __device__ operator float() const { return length; }     // side: device
    __device__ float twice() const;
    friend __device__ bool operator<(Meter a, Meter b) { return a.length < b.length; }
    Meter() = default;
};
float Meter::twice() const { return 2 * length; }             // side: device

template <typename T>                                         // side: device
__device__
T
identity(T x) { return x; }

constexpr int cube(int x) { return x * x * x; }               // side: both
static inline int never_called(int x) { return x; }           // side: host
__device__ int dead_end(int x) { return x + 1; }
__device__ int dead_start(int x) { return dead_end(x); }
static int calls_made = 0;                                    // side: host
__device__ int hits;                                          // side: device

#define TWO(a, b) __device__ int a() { return 1; } __host__ int b() { return 2; }
TWO(one, two)                                                 // side: both
#define SUM(a, b) ((a) + (b))

__global__ void __launch_bounds__(64) work(float *p, Meter m, int n) {
    // side: device
    p[0] = SUM(from_header(p[1]),
               m.twice());                                    // side: device
    p[1] = identity(m) + late(n) + cube(n) + one() + (m < m);
#ifndef __CUDA_ARCH__
    p[2] = 0;                                                 // side: neither
#endif
    assert(p != NULL);                                        // side: device
}

__global__ void over(int *p) { *p = 1; }
__global__ void over(float *p) { *p = 2; }
template <typename... Ts> __global__ void many(int *out, Ts... values) { *out = (values + ...); }
template <typename F> __global__ void call(F f) { f(); }
__global__ void by_api(int *p) { *p = 3; }
__global__ void elsewhere(int *p);

#if 0
__global__ void old() {}                                      // side: neither
#endif

void run(float *f, int *i, void (*by_api)(int *)) {
    work<< <1, 64>> >(f, Meter{}, 2);
    over<<<1, 1>>>(f);
    many<<<1, 1>>>(i, 1, 'c');
    by_api<<<1, 1>>>(i);
    elsewhere<<<1, 1>>>(i);
    call<<<1, 1>>>([=] __device__ { *i = 4; });               // side: both
    cudaLaunchConfig_t config = {};
    cudaLaunchKernelEx(&config, ::by_api, i);
    const char *text = R"(over<<<9, 9>>>(i); __attribute__((device)) ")";
    calls_made += two() + text[0];                            // side: host
}
