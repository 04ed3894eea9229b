// Prints the error that each misuse of the runtime gives. errors.txt is this program's output on an H200,
// with driver 580 and nvcc 13.0.
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#define SHOW(call) printf("%s: %s\n", #call, cudaGetErrorName(call))
#define LAUNCH(...) __VA_ARGS__; printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(cudaGetLastError()))

__device__ int table[4];
__global__ void store(int *p) { *p = 1; }
__global__ void __launch_bounds__(64) bounded() {}
void not_a_kernel() {}

int main() {
    int *d, *pinned, *managed, *p, host[64] = {}, other[64] = {}, value;
    float ms;
    size_t pitch;
    cudaStream_t s;
    cudaEvent_t recorded, fresh, untimed;
    cudaMalloc(&d, 256); cudaMemset(d, 0, 256); cudaMallocHost(&pinned, 256); cudaMallocManaged(&managed, 256);
    cudaStreamCreate(&s); cudaEventCreate(&recorded); cudaEventCreate(&fresh);
    cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming);
    cudaEventRecord(recorded); cudaEventRecord(untimed); cudaDeviceSynchronize();

    SHOW(cudaMalloc(&p, 0)); printf("null: %d\n", p == nullptr);
    SHOW(cudaMalloc(&p, 1ull << 45));
    SHOW(cudaPeekAtLastError()); SHOW(cudaGetLastError()); SHOW(cudaGetLastError());
    SHOW(cudaMalloc((void **)nullptr, 4));
    SHOW(cudaMallocManaged(&p, 0));
    SHOW(cudaMallocHost(&p, 0));
    SHOW(cudaMallocPitch(&p, &pitch, 100, 3)); printf("pitch: %zu\n", pitch);
    SHOW(cudaFree(p)); SHOW(cudaFree(p));
    SHOW(cudaFree(nullptr)); SHOW(cudaFree(host)); SHOW(cudaFree(d + 1)); SHOW(cudaFree(pinned));
    SHOW(cudaFreeHost(d)); SHOW(cudaFreeHost(host)); SHOW(cudaFreeHost(nullptr));
    SHOW(cudaMemcpy(d, host, 0, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(d + 1, host, 256, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(host, d + 1, 256, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(pinned + 1, d, 256, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(nullptr, host, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(d, nullptr, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(host, d, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(d, host, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(d, host, 4, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(host, d, 4, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(host, other, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(host, other, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(d, d + 1, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(d, d + 1, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(d, host, 4, cudaMemcpyHostToHost));
    SHOW(cudaMemcpy(pinned, d, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(d, pinned, 4, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(managed, host, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(d, host, 4, (cudaMemcpyKind)9));
    SHOW(cudaMemcpy2D(d, 0, host, 16, 16, 1, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy2D(d, 8, host, 16, 16, 1, cudaMemcpyHostToDevice));
    SHOW(cudaMemset2D(d, 8, 0, 16, 1));
    SHOW(cudaMemset2D(d, 8, 0, 16, 2));
    SHOW(cudaMemcpy2D(d, 8, host, 16, 16, 2, cudaMemcpyHostToDevice));
    SHOW(cudaMemset(d, 0, 257)); SHOW(cudaMemset(host, 0, 4)); SHOW(cudaMemset(pinned, 0, 4));
    SHOW(cudaMemcpyToSymbol(table, host, 20)); SHOW(cudaMemcpyToSymbol(table, host, 4, 16));
    SHOW(cudaMemcpyToSymbol(host, other, 4)); SHOW(cudaMemcpyToSymbol("table", other, 4));
    SHOW(cudaMemcpyToSymbol(table, host, 4, 0, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(table, host, 4, cudaMemcpyHostToDevice));
    SHOW(cudaHostGetDevicePointer((void **)&p, host, 0)); SHOW(cudaHostUnregister(host));
    cudaMemLocation where{cudaMemLocationTypeDevice, 0};
    SHOW(cudaMemPrefetchAsync(d, 256, where, 0)); SHOW(cudaMemPrefetchAsync(host, 256, where, 0));
    SHOW(cudaMemAdvise(d, 256, cudaMemAdviseSetReadMostly, where)); SHOW(cudaStreamAttachMemAsync(s, d));
    SHOW(cudaMallocManaged(&p, 4, 0)); SHOW(cudaHostAlloc(&p, 4, 99)); SHOW(cudaStreamCreateWithFlags(&s, 7));
    SHOW(cudaHostRegister(d, 256, 0)); SHOW(cudaHostRegister(host, 256, 0)); SHOW(cudaHostRegister(host, 256, 0));
    SHOW(cudaFreeHost(host)); SHOW(cudaHostUnregister(host + 1)); SHOW(cudaHostUnregister(host));
    SHOW(cudaSetDevice(7)); SHOW(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 7));
    SHOW(cudaEventElapsedTime(&ms, recorded, fresh)); SHOW(cudaEventElapsedTime(&ms, recorded, untimed));
    SHOW(cudaEventQuery(fresh)); SHOW(cudaEventRecord(nullptr)); SHOW(cudaStreamDestroy(nullptr));
    SHOW(cudaFuncSetAttribute(store, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
    SHOW(cudaLaunchKernel((void *)not_a_kernel, 1, 1, nullptr, 0, 0));
    void *arguments[] = {&d};
    SHOW(cudaLaunchCooperativeKernel((void *)store, 100000, 1024, arguments, 0, 0));
    cudaGetLastError();
    LAUNCH(store<<<0, 1>>>(d)); LAUNCH(store<<<1, 1025>>>(d)); LAUNCH(store<<<dim3(1, 70000), 1>>>(d));
    LAUNCH(store<<<1, 1, 50000>>>(d)); LAUNCH(bounded<<<1, 128>>>());

    store<<<1, 1>>>(nullptr);
    SHOW(cudaDeviceSynchronize()); SHOW(cudaGetLastError()); SHOW(cudaGetLastError());
    SHOW(cudaMalloc(&p, 4)); SHOW(cudaGetDeviceCount(&value)); SHOW(cudaGetDevice(&value)); SHOW(cudaFree(d));
    LAUNCH(store<<<1, 1>>>(d));
    SHOW(cudaDeviceReset());
}
