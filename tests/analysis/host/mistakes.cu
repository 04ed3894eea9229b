// A comment names the finding on its line. No other line has one.
#include <cstring>
#include <thread>
#include <vector>
struct View { float *data; int size; };
__constant__ float table[4];
__global__ void fill(float *p) { p[threadIdx.x] = 1; }
__global__ void copy(float *to, const float *from) { to[threadIdx.x] = from[threadIdx.x]; }
__global__ void optional(float *p) { if (p) p[threadIdx.x] = 1; }
__global__ void viewed(View view) { if (threadIdx.x < view.size) view.data[threadIdx.x] = 1; }
__global__ void ranged(float *first, float *last) { if (first + threadIdx.x < last) first[threadIdx.x] = 1; }
__global__ void counted(int) {}
__global__ void tiny(char) {}
static float *allocate(int count) { float *p; cudaMalloc(&p, count * sizeof(float)); return p; }
static void by_value(float *p) { cudaMalloc(&p, 128); }
static void upload(const float *&p) { float *d = allocate(32); cudaMemcpy(d, p, 128, cudaMemcpyDefault); p = d; }
void elsewhere();

void pointers() {
    float *lost = nullptr, host[32] = {};
    by_value(lost);
    fill<<<1, 32>>>(lost);  // host_pointer
    optional<<<1, 32>>>(lost);
    cudaMemset(lost, 0, 4);  // bad_copy
    const float *moved = host;
    upload(moved);
    copy<<<1, 32>>>(allocate(32), moved);
    viewed<<<1, 32>>>(View{host, 32});  // host_pointer
    viewed<<<1, 32>>>(View{host, 0});
    std::vector<float> vector(32);
    fill<<<1, 32>>>(vector.data());  // host_pointer
    float *d = allocate(20);
    ranged<<<1, 32>>>(d, d + 20);
    for (size_t i = 0; i < 1000; i++) counted<<<1, 1>>>(i);
}

void narrows(int id) { tiny<<<1, 1>>>(id); }  // narrowed_argument
void fits(int id) { if (id >= 0 && id < 100) tiny<<<1, 1>>>(id); }

void copies() {
    float host[32] = {}, *d = allocate(16);
    cudaMemcpyToSymbol(table, host, 8, 8);
    cudaMemcpyToSymbol(table, host, 16, 8);  // bad_copy
    cudaMemcpyToSymbol(&table, host, 16);  // bad_copy
    cudaMemcpy(table, host, 16, cudaMemcpyHostToDevice);  // bad_copy
    cudaMemcpy2D(d, 16, host, 16, 16, 4, cudaMemcpyHostToDevice);
    cudaMemcpy2D(d, 16, host, 16, 16, 5, cudaMemcpyHostToDevice);  // bad_copy
    cudaMemcpy2D(d, 16, host, 16, 32, 1, cudaMemcpyHostToDevice);  // bad_copy
    cudaMemcpy2D(d, 0, host, 0, 32, 1, cudaMemcpyHostToDevice), cudaMemset2D(d, 16, 0, 32, 1);
}

void lifetimes(bool early) {
    float host[32], *a = allocate(32), *b = allocate(32), *c = allocate(32);
    cudaFree(a);
    fill<<<1, 32>>>(a);  // use_after_free
    cudaMemcpy(host, a, 4, cudaMemcpyDeviceToHost);  // use_after_free
    cudaFree(a);  // use_after_free
    if (early) cudaFree(b);
    if (!early) fill<<<1, 32>>>(b);
    for (int i = 0; i < 100; i++) { cudaFree(c); c = allocate(32); fill<<<1, 32>>>(c); }
}

float streams(bool verbose) {
    float *d = allocate(64), *pinned, *managed, sum = 0;
    cudaStream_t a, b;
    cudaEvent_t done;
    cudaStreamCreate(&a), cudaStreamCreate(&b), cudaEventCreate(&done);
    cudaMallocHost(&pinned, 256), cudaMallocManaged(&managed, 256);
    fill<<<1, 32, 0, a>>>(d);
    fill<<<1, 32, 0, b>>>(d + 32);
    cudaMemcpyAsync(pinned, d, 128, cudaMemcpyDeviceToHost, b);  // missing_sync
    sum += pinned[40];
    sum += pinned[3];  // missing_sync
    cudaDeviceSynchronize();
    fill<<<1, 32, 0, a>>>(d);
    cudaEventRecord(done, a), cudaStreamWaitEvent(b, done);
    copy<<<1, 32, 0, b>>>(managed, d);
    cudaStreamSynchronize(a);
    sum += managed[0];  // missing_sync
    if (verbose) cudaStreamSynchronize(b);
    if (verbose) sum += managed[1];
    fill<<<1, 32>>>(managed);
    elsewhere();
    return sum + managed[2];
}

static float *from_a_thread;
int main() {
    std::thread([] { from_a_thread = allocate(32); }).join();
    fill<<<1, 32>>>(from_a_thread);
}
