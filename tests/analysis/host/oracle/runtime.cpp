// Stands in for the CUDA runtime, and prints each call. Every kernel takes (float *, int, long).
#include <cstdio>
#include <vector>

struct Dim3 { unsigned x, y, z; };
struct Config { Dim3 grid, block; size_t shared; void *stream; };
static Config pushed;
static std::vector<size_t> sizes;  // an address has its allocation's number in its upper half

static void pointer(const void *address) {
    size_t number = (size_t)address >> 32;
    if (number) printf(" %zu %zu", sizes[number - 1], (size_t)address & 0xffffffff);
    else printf(" 0 0");
}

static int launch(const Config &c, void **arguments) {
    printf("launch %u %u %u %u %u %u %zu", c.grid.x, c.grid.y, c.grid.z, c.block.x, c.block.y, c.block.z, c.shared);
    pointer(*(void **)arguments[0]);
    printf(" %u %lu\n", *(unsigned *)arguments[1], *(unsigned long *)arguments[2]);
    return 0;
}

extern "C" {
void *__cudaRegisterFatBinary(void *fatbin) { return fatbin; }
void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
void __cudaRegisterFunction() {}
int __cudaGetKernel() { return 0; }
int __cudaPushCallConfiguration(Dim3 grid, Dim3 block, size_t shared, void *stream) {
    pushed = {grid, block, shared, stream};
    return 0;
}
int __cudaPopCallConfiguration(Dim3 *grid, Dim3 *block, size_t *shared, void **stream) {
    *grid = pushed.grid, *block = pushed.block, *shared = pushed.shared, *stream = pushed.stream;
    return 0;
}
#define LAUNCH(name) \
    int name(void *, Dim3 grid, Dim3 block, void **arguments, size_t shared) { return launch({grid, block, shared}, arguments); }
LAUNCH(__cudaLaunchKernel) LAUNCH(cudaLaunchKernel) LAUNCH(cudaLaunchCooperativeKernel)
int cudaLaunchKernelExC(const Config *config, void *, void **arguments) { return launch(*config, arguments); }

int cudaMalloc(size_t *address, size_t bytes) {
    sizes.push_back(bytes);
    *address = sizes.size() << 32;
    return !printf("cudaMalloc %zu\n", bytes);
}
int cudaFree(void *address) { printf("cudaFree"), pointer(address); return !puts(""); }
int cudaMemset(void *address, int, size_t bytes) { printf("cudaMemset %zu", bytes), pointer(address); return !puts(""); }
int cudaDeviceSynchronize() { return !puts("cudaDeviceSynchronize"); }
}
