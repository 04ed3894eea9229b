// Too many threads, and how to check for errors
// A block of 2,048 threads compiles with no warning. A launch returns no status, so call `cudaGetLastError`.
#include <cstdio>

#define CHECK(call)                                             \
    if (cudaError_t error = (call))                             \
        printf("line %d: %s\n", __LINE__, cudaGetErrorName(error))

__global__ void number(int *out) { out[threadIdx.x] = threadIdx.x; }

int main() {
    int *out;
    CHECK(cudaMalloc(&out, 2048 * sizeof(int)));
    number<<<1, 2048>>>(out);
    CHECK(cudaGetLastError());
}
