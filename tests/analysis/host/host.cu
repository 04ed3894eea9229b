#include <cstdio>
#include <cstdlib>
#include <cstring>
#define CHECK(call) do { if ((call) != cudaSuccess) { cudaDeviceReset(); exit(1); } } while (0)
struct Cell { float value; float row[4]; };
__constant__ float table[4];
__global__ void fill(float *p) { p[threadIdx.x] = 1; }
__global__ void tell(float *p) { printf("%p\n", p); }
static void upload(float *to, const float *from, int n, cudaStream_t on = 0) {
    CHECK(cudaMemcpyAsync(to, from, n * sizeof(float), cudaMemcpyHostToDevice, on));
}
void pipeline(cudaStream_t side, float *theirs, bool verify) {
    float *d, *pinned, local[8];
    CHECK(cudaMalloc(&d, 64));
    CHECK(cudaMallocHost(&pinned, 64));
    upload(d, pinned, 16, side);
    upload(d, local, 8);
    upload(d, theirs, 4);
    for (int i = 0; i < 3; i++) {
        fill<<<1, 16, 0, side>>>(d);
        if (verify) cudaMemcpy(local, d, 32, cudaMemcpyDefault);
        else cudaMemcpy(d + 8, d, 32, cudaMemcpyDeviceToDevice);
    }
    auto wait = [&] { cudaStreamSynchronize(side); };
    cudaMemset(d, 0, 64);
    wait();
    cudaFree(d);
}
void recursive(int n) { if (n) recursive(n - 1); cudaDeviceSynchronize(); }
void fine(bool gpu) {
    float h[4], *d, *either = h; Cell *cells;
    tell<<<1, 1>>>(h);
    if (gpu) cudaMalloc(&either, 16);
    fill<<<1, 4>>>(either);
    cudaMalloc(&d, 16); cudaMalloc(&cells, sizeof(*cells));
    cudaMemcpy(&d[1], h, sizeof d[0], cudaMemcpyHostToDevice);
    cudaMemcpy(cells->row, &cells[0].value, 4, cudaMemcpyDeviceToDevice);
    float &alias = d[1];
    if (false) d[0] = 1;
}
void wrong() {
    float h[8], *d; Cell *cells;
    cudaMalloc(&d, 16); cudaMalloc(&cells, 20);
    cells->value = 1;                              // device_pointer_on_host
    printf("%f", fabsf(d[1]));                     // device_pointer_on_host
    memset(d, 0, 16);                              // device_pointer_on_host
    cudaMemcpyToSymbol(table, h, 32);              // bad_copy
    cudaMemcpy(h, d, 16, cudaMemcpyHostToDevice);  // bad_copy
    cudaMemset(d + 1, 0, 12); cudaMemcpy(h, d, 0, cudaMemcpyHostToDevice);
    cudaMemset(d + 2, 0, 12);                      // bad_copy
    cudaMemcpy(&d, h, 8, cudaMemcpyHostToDevice);  // bad_copy
    fill<<<1, 4>>>(h + 2);                         // host_pointer
}
int cublasSscal(float *);
void library(float *d) { cublasSscal(d); }
void polls(cudaEvent_t done) { tell<<<1, 1>>>(nullptr); cudaEventRecord(done); while (cudaEventQuery(done)) {} }
int main() { tell<<<1, 1>>>(nullptr); }
void steps() { for (int i = 0; i < 3; cudaDeviceSynchronize(), i++) tell<<<1, 1>>>(nullptr); }
void verify(cudaError_t status) { if (status) { cudaDeviceReset(); throw status; } }
template <class T> struct Fence { Fence(int) {} ~Fence() { cudaDeviceSynchronize(); } };
void fenced(int n) { Fence<int> first(n), *none, second{2}; verify(cudaSetDevice(0)); tell<<<1, 1>>>(nullptr); }
