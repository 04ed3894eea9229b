// Too many threads, and a macro that notices
// A block of 2,048 threads compiles with no warning. The launch returns nothing, so ask for its error.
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
