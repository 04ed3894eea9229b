// Correct uses of the runtime. Each line of output is a feature's name and its result.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <thread>
#include <vector>

__constant__ int weights[4];
__device__ int counter = 40;
__managed__ int tally = 5;

struct Padded { double value; int count; };
struct Shape { __device__ virtual int sides() const { return 0; } };
struct Triangle : Shape { __device__ int sides() const override { return 3; } };

__global__ void add(int *p, int n, int amount) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) p[i] += amount;
}
__global__ void every_other(int *p, int parity) { p[2 * threadIdx.x + parity] = parity + 1; }
__global__ void symbols() { atomicAdd(&counter, weights[threadIdx.x]); atomicAdd(&tally, 1); }
__global__ void rows(char *p, size_t pitch) { ((int *)(p + blockIdx.x * pitch))[threadIdx.x] *= blockIdx.x; }
__global__ void pad(Padded *p) {
    __shared__ Padded staged[3];
    staged[threadIdx.x].value = 1;
    staged[threadIdx.x].count = 2;
    __syncthreads();
    p[threadIdx.x] = staged[2 - threadIdx.x];
}
__global__ void tiles(int *p) {
    auto tile = cooperative_groups::tiled_partition<64>(cooperative_groups::this_thread_block());
    p[threadIdx.x] = cooperative_groups::reduce(tile, int(threadIdx.x), cooperative_groups::plus<int>());
}
__global__ void create(Shape **shape) { *shape = new Triangle; }
__global__ void ask(Shape **shape, int *out) { *out = (*shape)->sides(); free(*shape); }
__global__ void say(float x) { printf("printf %.1f\n", x * x); }
__global__ void rotate(int *p) {
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    int next = p[(grid.thread_rank() + 32) % grid.size()];
    grid.sync();
    p[grid.thread_rank()] = next;
}

int sum(const int *p, int n) { return std::accumulate(p, p + n, 0); }

int main(int argc, char **argv) {
    const int n = 2048;
    std::vector<int> host(n, 1);
    int *device, *pinned, *managed, value;
    cudaMalloc(&device, n * sizeof(int));
    cudaMallocHost(&pinned, n * sizeof(int));
    cudaMallocManaged(&managed, n * sizeof(int));
    cudaStream_t one, two;
    cudaStreamCreate(&one);
    cudaStreamCreateWithFlags(&two, cudaStreamNonBlocking);
    cudaEvent_t start, done;
    cudaEventCreate(&start);
    cudaEventCreate(&done);

    cudaMemcpy(device, host.data(), n * sizeof(int), cudaMemcpyHostToDevice);
    add<<<n / 256, 256>>>(device + 8, n - 8, -2);
    cudaMemcpy(host.data(), device, n * sizeof(int), cudaMemcpyDeviceToHost);
    printf("device %d\n", sum(host.data(), n));

    cudaEventRecord(start, one);
    cudaMemsetAsync(device, 0, n * sizeof(int), one);
    add<<<n / 256, 256, 0, one>>>(device, n, 3);
    cudaEventRecord(done, one);
    cudaStreamWaitEvent(two, done);
    cudaMemcpyAsync(pinned, device, n * sizeof(int), cudaMemcpyDeviceToHost, two);
    cudaLaunchHostFunc(two, [](void *p) { printf("callback %d\n", *(int *)p); }, pinned);
    cudaStreamSynchronize(two);
    float milliseconds;
    cudaEventElapsedTime(&milliseconds, start, done);
    printf("streams %d %d\n", sum(pinned, n), milliseconds > 0);

    memset(managed, 0, n * sizeof(int));
    every_other<<<1, 32, 0, one>>>(managed, 0);
    every_other<<<1, 32, 0, two>>>(managed, 1);
    managed[100] = 4;  // on the kernels' page, but not their data
    cudaDeviceSynchronize();
    printf("managed %d\n", sum(managed, n));

    int *mapped, four[4] = {1, 2, 3, 4};
    cudaHostRegister(four, sizeof four, cudaHostRegisterMapped);
    cudaHostGetDevicePointer((void **)&mapped, four, 0);
    add<<<1, 4>>>(mapped, 4, 1);
    cudaHostUnregister(four);
    printf("registered %d\n", sum(four, 4));

    cudaMemcpyToSymbol(weights, four, sizeof four);
    symbols<<<1, 4>>>();
    cudaMemcpyFromSymbol(&value, counter, sizeof value);
    printf("symbols %d %d\n", value, tally);

    char *pitched;
    size_t pitch;
    int matrix[3][2] = {{1, 2}, {3, 4}, {5, 6}};
    cudaMallocPitch(&pitched, &pitch, 8, 3);
    cudaMemcpy2D(pitched, pitch, matrix, 8, 8, 3, cudaMemcpyHostToDevice);
    rows<<<3, 2>>>(pitched, pitch);
    cudaMemcpy2D(matrix, 8, pitched, pitch, 8, 3, cudaMemcpyDeviceToHost);
    printf("pitched %d\n", sum(matrix[0], 6));

    Padded *padded, copies[3];
    cudaMalloc(&padded, sizeof copies);
    pad<<<1, 3>>>(padded);
    cudaMemcpy(copies, padded, sizeof copies, cudaMemcpyDefault);
    printf("padding %d\n", copies[2].count);

    Shape **shape;
    cudaMalloc(&shape, sizeof *shape);
    create<<<1, 1>>>(shape);
    ask<<<1, 1>>>(shape, managed);
    cudaDeviceSynchronize();
    printf("virtual %d\n", *managed);

    tiles<<<1, 128>>>(managed);
    cudaDeviceSynchronize();
    printf("tiles %d %d\n", managed[0], managed[127]);

    std::iota(managed, managed + 64, 0);
    void *arguments[] = {&managed};
    cudaLaunchCooperativeKernel((void *)rotate, 2, 32, arguments);
    cudaDeviceSynchronize();
    printf("cooperative %d %d\n", managed[0], managed[63]);

    std::thread([&] { add<<<1, 1, 0, cudaStreamPerThread>>>(managed, 1, 10); cudaStreamSynchronize(cudaStreamPerThread); }).join();
    printf("thread %d\n", *managed);

    cudaDeviceProp properties;
    cudaGetDeviceProperties(&properties, 0);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&value, add, 256, 0);
    printf("properties %d.%d %zu %d\n", properties.major, properties.minor, properties.sharedMemPerBlockOptin, value);

    size_t available;
    cudaOccupancyAvailableDynamicSMemPerBlock(&available, add, 8, 256);
    printf("available %zu\n", available);

    say<<<1, 1>>>(5);
    printf("host first\n");
    cudaDeviceSynchronize();
    printf("%s\n", cudaGetErrorString(cudaGetLastError()));
    if (argc > 1 && scanf("%d", &value) == 1) fprintf(stderr, "%s %d\n", argv[1], value);
}
