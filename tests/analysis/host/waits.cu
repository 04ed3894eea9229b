// The comment on a function says whether its launch is sure to have finished when it returns.
__global__ void k() {}
void elsewhere();
namespace helpers { void finish() { cudaDeviceSynchronize(); } }
using namespace helpers;
struct Base { virtual void run() { k<<<1, 1>>>(); finish(); } };
struct Eager : Base { void run() override { k<<<1, 2>>>(); } };  // running

void through_using() { k<<<1, 1>>>(); finish(); }  // finished
void through_base() { Eager eager; Base &base = eager; base.run(); }  // running
void same_stream(cudaStream_t a) { k<<<1, 1, 0, a>>>(); cudaStreamSynchronize(a); }  // finished
void other_stream(cudaStream_t a, cudaStream_t b) { k<<<1, 1, 0, a>>>(); cudaStreamSynchronize(b); }  // running
void later_event(cudaEvent_t e) { k<<<1, 1>>>(); cudaEventRecord(e); cudaEventSynchronize(e); }  // finished
void earlier_event(cudaEvent_t e) { cudaEventRecord(e); k<<<1, 1>>>(); cudaEventSynchronize(e); }  // running
void unresolved() { k<<<1, 1>>>(); elsewhere(); }  // perhaps
void indirect(void (*then)()) { k<<<1, 1>>>(); then(); }  // perhaps
void rejected() { k<<<1, 2048>>>(); }  // finished
static void beside(unsigned flags) { cudaStream_t s; cudaStreamCreateWithFlags(&s, flags); k<<<1, 1, 0, s>>>(); }
void blocking() { beside(cudaStreamDefault); cudaStreamSynchronize(cudaStreamLegacy); }  // finished
void non_blocking() { beside(cudaStreamNonBlocking); cudaStreamSynchronize(cudaStreamLegacy); }  // running
void default_streams() { k<<<1, 1, 8, 0>>>(); k<<<1, 1, 0, cudaStreamLegacy>>>(); }  // running
