// A comment gives the verdict of each launch on its line. Run, it prints the error that each step left.
#include <cstdio>
#include <type_traits>
#include "null_launches.cuh"
#ifdef __CUDA_ARCH__
constexpr int WIDTH = 32;
#else
constexpr int WIDTH = 8;
#endif
#define SAY printf("%d %s\n", __LINE__, cudaGetErrorName(cudaGetLastError()))

template <class T> __global__ void gains_const(T *p, int n);
template <class T> __global__ void gains_const(T *p, const int n) { *p = n; }
template <class T> __global__ void loses_const(T *p, const int n);
template <class T> __global__ void loses_const(T *p, int n) { *p = n; }
template <class T> __global__ void loses_restrict(T *__restrict__ p);
template <class T> __global__ void loses_restrict(T *p) { *p = 1; }
template <class T> __global__ void agrees(T *__restrict__ p, const int n);
template <class T> __global__ void agrees(T *__restrict__ p, const int n) { *p = n; }
__global__ void plain(int *p, int n);
__global__ void plain(int *__restrict__ p, const int n) { *p = n; }
template <int N> __global__ void fill(int *p) { *p = N; }
template <int N> __global__ void by_api(int *p) { *p = N; }
template <class T> __global__ void set(T *p) { *p = 1; }
template __global__ void set<char>(char *);
namespace { template <class T> __global__ void unnamed(T *p) { *p = 2; } }
template <class F> __global__ void apply(F f, int n);
template <class F> __global__ void apply(F f, const int n) { f(n); }

template <class T> __host__ __device__ void hidden(T *p) {
#ifndef __CUDA_ARCH__
    set<<<1, 32>>>(p);  // fails
#endif
}
template <class T> __host__ __device__ void hidden_but_instantiated(T *p) {
#ifndef __CUDA_ARCH__
    set<<<1, 32>>>(p);  // ok
#endif
}
template <class T> void good_and_bad(T *p) { set<<<1, 32>>>(p); }  // unknown
template <class T> void never_used(T *p) { set<<<1, 2048>>>(p); }  // dead
template <class T> void named_by_unused(T *p) { plain<<<1, 2048>>>(p, 0.5); }  // dead
template <class T> void unused_caller(T *p) { named_by_unused(p); }
template <class T> void unused_api(T *p) { cudaLaunchKernel(set<T>, 1, 2048, nullptr); }  // dead
inline void uncalled(int *p) { plain<<<1, 2048>>>(p, 0); }  // fails
template <class T> struct Runner {
    void used(T *p) { set<<<1, 32>>>(p); }  // ok
    void unused(T *p) { set<<<1, 2048>>>(p); }  // dead
};
template <class T> void choose(T *p) {
    if constexpr (std::is_same_v<T, float>) set<<<1, 2048>>>(p); else set<<<1, 32>>>(p);  // dead ok
    void *arguments[] = {&p};
    cudaLaunchKernel(set<T>, 1, 32, arguments);  // ok
}

int main() {
    int *p;
    int n = 0;
    void *arguments[] = {&p, &n};
    cudaMalloc(&p, 64);
    gains_const<<<1, 32>>>(p, 1); SAY;  // fails
    loses_const<<<1, 32>>>(p, 1); SAY;  // fails
    loses_restrict<<<n + 1, 32>>>(p); SAY;  // fails
    outer::inner::in_header<<<1, 32>>>(p); SAY;  // fails
    apply<<<1, 32>>>([p] __device__(int x) { *p = x; }, 1); SAY;  // fails
    agrees<<<1, 32>>>(p, 1); SAY;  // ok
    plain<<<1, 32>>>(p, 1); SAY;  // ok
    unnamed<<<1, 32>>>(p); SAY;  // ok
    fill<WIDTH><<<1, 32>>>(p); SAY;  // fails
    fill<4><<<1, 32>>>(p); SAY; fill<WIDTH + 1><<<1, 32>>>(p); SAY;  // ok fails
    cudaLaunchKernel((void *)gains_const<int>, 1, 32, arguments, 0, 0); SAY;  // ok
    cudaLaunchKernel((void *)by_api<WIDTH>, 1, 32, arguments, 0, 0); SAY;  // fails
    hidden((short *)p); SAY;
    hidden_but_instantiated((char *)p); SAY;
    good_and_bad(p); SAY;
#ifndef __CUDA_ARCH__
    good_and_bad((double *)p); SAY;
#endif
    Runner<int>().used(p); SAY;
    choose(p); SAY;
    [[maybe_unused]] auto generic = [](auto *q) { set<<<1, 2048>>>(q); };  // dead
}
