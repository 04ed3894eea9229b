// Stands in for the CUDA runtime: a launch succeeds if, and only if, its function was registered.
#include <set>

static std::set<const void *> &registered() { static std::set<const void *> all; return all; }
static int last_error;

extern "C" {
void *__cudaRegisterFatBinary(void *fatbin) { return fatbin; }
void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
void __cudaRegisterFunction(void *, const void *function) { registered().insert(function); }
int __cudaPushCallConfiguration() { return 0; }
int __cudaPopCallConfiguration() { return 0; }
int __cudaGetKernel(const void **handle, const void *function) { *handle = function; return 0; }
int cudaLaunchKernel(const void *function) { return last_error = !registered().count(function); }
int __cudaLaunchKernel(const void *handle) { return cudaLaunchKernel(handle); }
int cudaMalloc() { return 0; }
int cudaGetLastError() { return last_error; }
const char *cudaGetErrorName(int error) { return error ? "fails" : "ok"; }
}
