// The first argument selects a mistake. A comment gives the kind of finding on each line that must get one.
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <unistd.h>

extern "C" int cublasCreate_v2(void **);
__device__ int table[4];

__global__ void fill(int *p, int value) { p[threadIdx.x] = value; }
__global__ void copy(int *to, const int *from) { to[threadIdx.x] = from[threadIdx.x]; }
__global__ void scale(int *p, int first, int n) { if (first + threadIdx.x < n) p[first + threadIdx.x] *= 2; }
__global__ void rows(char *p, int width) { p[int(blockIdx.x) * width + int(threadIdx.x)] = 1; }
__global__ void hello() { printf("hello\n"); }
__global__ void check(int value) { assert(value > 0); }
__global__ void count(unsigned *p) { for (unsigned x = threadIdx.x; x != 1001; x += 32) p[threadIdx.x] += x; }
__global__ void spin(volatile int *flag) { while (!*flag) {} }
__device__ __noinline__ int descend(int n, volatile int *above) { volatile int a[16]; a[n & 15] = n; return n ? descend(n - 1, a) + a[n & 15] : 0; }
__global__ void recurse(int *p, int n) { *p = descend(n, p); }
__noinline__ void large() { char text[1 << 29]; gethostname(text, 64); }

int main(int argc, char **argv) {
    std::string name = argv[1];
    int *a, *b, *pinned, *managed, host[64] = {};
    cudaMalloc(&a, 128); cudaMalloc(&b, 128); cudaMallocHost(&pinned, 128); cudaMallocManaged(&managed, 128);
    cudaMemset(a, 0, 128);
    cudaStream_t one, two;
    cudaStreamCreate(&one); cudaStreamCreate(&two);

    if (name == "managed_read") { fill<<<1, 32>>>(managed, 1); host[0] = managed[31]; }  // missing_sync
    if (name == "pinned_reuse") { cudaMemcpyAsync(a, pinned, 128, cudaMemcpyDefault, one); *pinned = 1; }  // missing_sync
    if (name == "two_streams") { fill<<<1, 32, 0, one>>>(a, 1); copy<<<1, 32, 0, two>>>(b, a); }  // missing_sync
    if (name == "wrong_stream") { fill<<<1, 32, 0, one>>>(pinned, 1); cudaStreamSynchronize(two); host[0] = *pinned; }  // missing_sync
    if (name == "same_page") { fill<<<1, 16>>>(managed, 1); managed[20] = 1; host[0] = ((volatile int *)managed)[20 - argc * 5]; }  // missing_sync
    if (name == "lost_output") { hello<<<1, 1>>>(); return 0; }  // missing_sync
    if (name == "freed_kernel") { cudaFree(a); fill<<<1, 32>>>(a, 1); }  // use_after_free
    if (name == "freed_copy") { cudaFree(a); cudaMemcpy(host, a, 4, cudaMemcpyDeviceToHost); }  // use_after_free
    if (name == "freed_twice") { cudaFree(a); cudaFree(a); }  // use_after_free
    if (name == "freed_host") { cudaFree(managed); host[0] = *managed; }  // use_after_free
    if (name == "wrong_free") cudaFree(pinned);  // bad_free
    if (name == "direction") cudaMemcpy(host, a, 128, cudaMemcpyHostToDevice);  // bad_copy
    if (name == "too_long") cudaMemcpy(a, host, 256, cudaMemcpyHostToDevice);  // bad_copy
    if (name == "not_a_symbol") cudaMemcpyToSymbol(a, host, 4);  // bad_copy
    if (name == "dereference") host[0] = a[3];  // device_pointer_on_host
    if (name == "last_element") { fill<<<1, 31>>>(b, 1); cudaMemcpy(host, b, 128, cudaMemcpyDeviceToHost); }  // uninitialized
    if (name == "host_array") fill<<<1, 32>>>(host, 1);  // host_pointer
    if (name == "big_block") fill<<<1, 2048>>>(a, 1);  // launch_fails
    if (name == "recursion") recurse<<<1, 1>>>(a, 100);  // kernel_fault
    if (name == "assertion") check<<<1, 1>>>(0);  // kernel_fault

    for (int value = 7; name == "timing_loop" && value < 9; ++value) {
        cudaMemcpy(a, &value, 4, cudaMemcpyHostToDevice);
        for (int i = 0; i < 20; ++i) { fill<<<1, 32>>>(b, 0); copy<<<1, 32>>>(b, a); }
        cudaMemcpy(host, b, 4, cudaMemcpyDeviceToHost);
        printf("%d\n", *host);
    }
    if (name == "small_grid" || name == "two_halves") scale<<<1, 24>>>(a, 0, 32);
    if (name == "two_halves") scale<<<1, 24>>>(a, 24, 32);
    if (name == "huge_grid") { char *p; cudaMalloc(&p, 3ull << 30); cudaMemset(p, 0, 3ull << 30); rows<<<3 << 20, 1024>>>(p, 1024); }
    if (name == "large_array") large();
    if (name == "endless_kernel") count<<<1, 2>>>((unsigned *)a);
    if (name == "deadlock") spin<<<1, 1>>>(a);
    if (name == "wait_for_host") { *pinned = 0; spin<<<1, 1>>>(pinned); *pinned = 1; }
    if (name == "endless_host") { printf("%d\n", getpid()); pause(); }
    if (name == "endless_output") for (;;) puts("again");
    if (name == "library") cublasCreate_v2(nullptr);
    if (name == "graph") { cudaGraph_t graph; cudaGraphCreate(&graph, 0); }
    printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
    return host[63];
}
