// Classic bugs, each with its correct twin. `./program NAME` runs one bug, and `./program` runs every twin.
// classic_bugs.txt is the twins' output on a GPU. The table at the end has the kind of finding that each bug must get.
#include <cooperative_groups.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <vector>

constexpr int N = 1000, BYTES = N * sizeof(int);
#define INDEX int(blockIdx.x * blockDim.x + threadIdx.x)
#define H2D cudaMemcpyHostToDevice
#define D2H cudaMemcpyDeviceToHost

int host[N];
__constant__ int weights[8];
__device__ int lock, total;

int *device(int n = N) { int *p; cudaMalloc(&p, n * sizeof(int)); return p; }
int *input(int n = N) { int *p = device(n); cudaMemcpy(p, host, n * sizeof(int), H2D); return p; }
int *zeros(int n = N) { int *p = device(n); cudaMemset(p, 0, n * sizeof(int)); return p; }
int *managed(int n = N) { int *p; cudaMallocManaged(&p, n * sizeof(int)); return p; }
int *pinned() { int *p; cudaMallocHost(&p, BYTES); memcpy(p, host, BYTES); return p; }
cudaStream_t stream(int flags = 0) { cudaStream_t s; cudaStreamCreateWithFlags(&s, flags); return s; }
long sum(const int *p, int n = N) { return std::accumulate(p, p + n, 0L); }
long fetch(const int *p, int n = N) { std::vector<int> v(n); cudaMemcpy(v.data(), p, n * sizeof(int), D2H); return sum(v.data(), n); }

__global__ void twice(int *out, const int *in, int n) { if (INDEX < n) out[INDEX] = 2 * in[INDEX]; }
__global__ void add_up(int *out, const int *in, int n) { if (INDEX < n) atomicAdd(out, in[INDEX]); }

// Sizes and copies

long elements_for_bytes(bool bug) { int *a = device(), *b = device(); cudaMemcpy(a, host, bug ? N : BYTES, H2D); twice<<<4, 256>>>(b, a, N); return fetch(b); }
long small_allocation(bool bug) { int *b = device(bug ? N / 4 : N); twice<<<4, 256>>>(b, input(), N); return fetch(b, 10); }
long pointer_size(bool bug) { int *a = device(); cudaMemset(a, 0, bug ? sizeof a : BYTES); twice<<<4, 256>>>(a, a, N); return fetch(a); }
long grid_rounded_down(bool bug) { int *b = device(); twice<<<bug ? N / 256 : 4, 256>>>(b, input(), N); return fetch(b); }
long swapped_configuration(bool bug) { int *b = device(); twice<<<bug ? 1 : 2000, bug ? 2000 : 1>>>(b, input(), N); return fetch(b); }
long empty_grid(bool bug) { int *b = zeros(); twice<<<bug ? 100 / 256 : 1, 256>>>(b, input(), 100); return fetch(b); }
long small_host_source(bool bug) { int *h = (int *)calloc(bug ? N : BYTES, 1), *a = device(); cudaMemcpy(a, h, BYTES, H2D); free(h); return fetch(a, 10); }
long small_host_vector(bool bug) { std::vector<int> v(bug ? N - 1 : N); cudaMemcpy(v.data(), input(), BYTES, D2H); return sum(v.data(), 10); }
long address_of_pointer(bool bug) { int *a = zeros(); cudaMemcpy(bug ? (void *)&a : a, host, 8, H2D); return fetch(a); }
long swapped_copy(bool bug) { int *a = input(), h[N] = {}; cudaMemcpy(bug ? a : h, bug ? h : a, BYTES, D2H); return sum(h); }
long forgotten_result(bool bug) { int *s = bug ? device(1) : zeros(1); add_up<<<4, 256>>>(s, input(), N); return fetch(s, 1); }
long forgotten_managed_result(bool bug) { int *s = managed(1); if (!bug) *s = 0; add_up<<<4, 256>>>(s, input(), N); cudaDeviceSynchronize(); return *s; }
long forgotten_managed_input(bool bug) { int *a = managed(), *b = device(); if (!bug) memcpy(a, host, BYTES); twice<<<4, 256>>>(b, a, N); return fetch(b); }
long wrong_buffer_back(bool bug) { int *a = input(), *b = device(), *c = device(); twice<<<4, 256>>>(b, a, N); return fetch(bug ? c : b); }

__global__ void pitched_fill(char *p, size_t pitch) { ((int *)(p + blockIdx.x * pitch))[threadIdx.x] = blockIdx.x; }
long width_for_pitch(bool bug) {
    char *p; size_t pitch; int h[100];
    cudaMallocPitch(&p, &pitch, 40, 10);
    pitched_fill<<<10, 10>>>(p, bug ? 40 : pitch);
    cudaMemcpy2D(h, 40, p, pitch, 40, 10, D2H);
    return sum(h, 100);
}

// Pointers

void allocate_by_value(int *p) { cudaMalloc(&p, BYTES); }
long null_output(bool bug) { int *b = nullptr; if (bug) allocate_by_value(b); else b = device(); twice<<<4, 256>>>(b, input(), N); return bug ? 0 : fetch(b); }
long vector_data(bool bug) { std::vector<int> v(host, host + N); int *b = device(); twice<<<4, 256>>>(b, bug ? v.data() : input(), N); return fetch(b); }
struct Matrix { int n, *data; };
__global__ void first(int *out, const Matrix *m) { *out = m->data[m->n - 1]; }
long shallow_copy(bool bug) {
    Matrix m{N, bug ? host : input()}, *d; int *out = device(1);
    cudaMalloc(&d, sizeof m); cudaMemcpy(d, &m, sizeof m, H2D);
    first<<<1, 1>>>(out, d);
    return fetch(out, 1);
}
long member_of_device_struct(bool bug) { Matrix m{}, *d; cudaMalloc(&d, sizeof m); cudaMalloc(bug ? &d->data : &m.data, BYTES); return 0; }
long symbol_as_argument(bool bug) { int *p = &total; if (!bug) cudaGetSymbolAddress((void **)&p, total); twice<<<1, 1>>>(p, input() + 5, 1); return bug ? 0 : fetch(p, 1); }
struct Owner { int *p = input(); ~Owner() { cudaFree(p); } };
void take(Owner) {}
long copied_owner(bool bug) { Owner owner; if (bug) take(owner); return fetch(owner.p); }
long free_for_cudafree(bool bug) { int *a = device(); if (bug) free(a); else cudaFree(a); return 0; }
long freed_in_stream(bool bug) {
    int *a = input(), *b; cudaStream_t one = stream(), two = stream();
    cudaMallocAsync(&b, BYTES, one);
    twice<<<4, 256, 0, one>>>(b, a, N);
    cudaFreeAsync(b, bug ? two : one);
    return 0;
}
long allocated_in_stream(bool bug) {
    int *a = input(), *b; cudaStream_t one = stream(), two = stream();
    cudaMallocAsync(&b, BYTES, one);
    twice<<<4, 256, 0, bug ? two : one>>>(b, a, N);
    return fetch(b);
}
long unregistered(bool bug) {
    static int h[N]; int *a = input();
    if (!bug) cudaHostRegister(h, BYTES, cudaHostRegisterMapped);
    twice<<<4, 256>>>(h, a, N);
    cudaDeviceSynchronize(); cudaHostUnregister(h);
    return sum(h);
}

// Waiting

long managed_refill(bool bug) { int *a = managed(), *b = device(); memcpy(a, host, BYTES); twice<<<4, 256>>>(b, a, N); if (!bug) cudaDeviceSynchronize(); memset(a, 0, BYTES); return fetch(b); }
long staging_reuse(bool bug) {
    int *h = pinned(), *a = device(2 * N); cudaStream_t s = stream();
    for (int part = 0; part < 2; ++part) { h[0] = part; cudaMemcpyAsync(a + part * N, h, BYTES, H2D, s); if (!bug) cudaStreamSynchronize(s); }
    return fetch(a, 2 * N);
}
long neighbouring_chunk(bool bug) {
    int *h = pinned(), *a = input(); cudaStream_t one = stream(), two = stream();
    cudaMemcpyAsync(h, a + 500, 2000, D2H, one); cudaMemcpyAsync(h + 500, a, 2000, D2H, two);
    cudaStreamSynchronize(one);
    long result = sum(h, 500);
    if (!bug) cudaStreamSynchronize(two);
    return result + sum(h + 500, 500);
}
long registered_read(bool bug) {
    int *h = (int *)aligned_alloc(4096, 4096), *a = input(); cudaStream_t s = stream();
    cudaHostRegister(h, 4096, 0);
    cudaMemcpyAsync(h, a, BYTES, D2H, s);
    if (!bug) cudaStreamSynchronize(s);
    long result = sum(h);
    cudaHostUnregister(h);
    return result;
}
long event_too_early(bool bug) {
    int *a = input(), *b = device(); cudaStream_t one = stream(), two = stream(); cudaEvent_t e; cudaEventCreate(&e);
    if (bug) cudaEventRecord(e, one);
    twice<<<4, 256, 0, one>>>(b, a, N);
    if (!bug) cudaEventRecord(e, one);
    cudaStreamWaitEvent(two, e);
    twice<<<4, 256, 0, two>>>(b, b, N);
    return fetch(b);
}
long query_for_wait(bool bug) {
    int *h = pinned(); cudaStream_t s = stream();
    twice<<<4, 256, 0, s>>>(h, h, N);
    if (bug) cudaStreamQuery(s); else while (cudaStreamQuery(s) == cudaErrorNotReady) {}
    return sum(h);
}
long early_timing(bool bug) {
    int *a = input(); float ms = -1; cudaEvent_t start, stop; cudaEventCreate(&start); cudaEventCreate(&stop);
    cudaEventRecord(start); twice<<<4, 256>>>(a, a, N); cudaEventRecord(stop);
    if (!bug) cudaEventSynchronize(stop);
    cudaEventElapsedTime(&ms, start, stop);
    return ms >= 0;
}
long memset_in_default_stream(bool bug) {
    int *s = device(1), *a = input(); cudaStream_t own = stream(bug ? cudaStreamNonBlocking : 0);
    cudaMemset(s, 0, 4);
    add_up<<<4, 256, 0, own>>>(s, a, N);
    cudaDeviceSynchronize();
    return fetch(s, 1);
}
__global__ void weigh(int *p, int last) { p[INDEX] = weights[threadIdx.x & last]; }
long constant_between_streams(bool bug) {
    int *h = pinned(), *b = device(64); cudaStream_t s[] = {stream(), stream()};
    for (int i = 0; i < 2; ++i) { cudaMemcpyToSymbolAsync(weights, h + 8 * i, 32, 0, H2D, s[bug * i]); weigh<<<1, 32, 0, s[bug * i]>>>(b + 32 * i, 7); }
    return fetch(b, 64);
}
long destroyed_stream(bool bug) { int *a = input(); cudaStream_t s = stream(); if (bug) cudaStreamDestroy(s); twice<<<4, 256, 0, s>>>(a, a, N); return fetch(a); }

// Kernels

long constant_overrun(bool bug) { int *b = device(32); cudaMemcpyToSymbol(weights, host, 32); weigh<<<1, 32>>>(b, bug ? 15 : 7); return fetch(b, 32); }
__global__ void gather(int *out, const int *in, int shift) { if (INDEX < N) out[INDEX] = in[(in[INDEX] + shift) % N]; }
long negative_remainder(bool bug) { int *b = device(); gather<<<4, 256>>>(b, input(), bug ? -3 : N - 3); return fetch(b); }
__global__ void window(int *p, int width) { int w[8]; for (int i = 0; i < width; ++i) w[i] = p[i] * i; p[8 + INDEX] = w[p[INDEX] & 7]; }
long local_overrun(bool bug) { int *a = input(); window<<<1, 4>>>(a, bug ? 9 : 8); return fetch(a); }
__global__ void reverse(int *p) { extern __shared__ int s[]; s[threadIdx.x] = p[threadIdx.x]; __syncthreads(); p[threadIdx.x] = s[63 - threadIdx.x] * threadIdx.x; }
long shared_elements_for_bytes(bool bug) { int *a = input(); reverse<<<1, 64, bug ? 64 : 256>>>(a); return fetch(a); }
__global__ void smooth(int *out, const int *in) { if (INDEX > 0 && INDEX < N - 1) out[INDEX] = in[INDEX - 1] + in[INDEX + 1]; }
long stencil_in_place(bool bug) { int *a = input(), *b = bug ? a : zeros(); smooth<<<4, 256>>>(b, a); return fetch(b); }
template <bool bug> __global__ void histogram(int *bins, const int *in) { if (INDEX < N) { if (bug) bins[in[INDEX] % 16]++; else atomicAdd(&bins[in[INDEX] % 16], 1); } }
long plain_increment(bool bug) { int *b = zeros(16); (bug ? histogram<true> : histogram<false>)<<<4, 256>>>(b, input()); return fetch(b, 16); }
__global__ void zero_and_add(int *s, bool zeroes) { if (zeroes && INDEX == 0) *s = 0; __syncthreads(); atomicAdd(s, 1); }
long barrier_across_blocks(bool bug) { int *s = zeros(1); zero_and_add<<<4, 64>>>(s, bug); return fetch(s, 1); }
__global__ void reduce(int *out, const int *in, int n, bool pads, bool waits) {
    __shared__ int s[256];
    if (INDEX < n) s[threadIdx.x] = in[INDEX]; else if (pads) s[threadIdx.x] = 0;
    __syncthreads();
    for (int step = 128; step; step /= 2) { if (threadIdx.x < step) s[threadIdx.x] += s[threadIdx.x + step]; if (waits || step > 32) __syncthreads(); }
    if (threadIdx.x == 0) out[blockIdx.x] = s[0];
}
long ragged_reduction(bool bug) { int *b = device(4); reduce<<<4, 256>>>(b, input(), N, !bug, true); return fetch(b, 4); }
long warp_synchronous(bool bug) { int *b = device(4); reduce<<<4, 256>>>(b, input(), N, true, !bug); return fetch(b, 4); }
__global__ void scan(int *p, bool waits) {
    __shared__ int s[128];
    s[threadIdx.x] = p[threadIdx.x];
    for (int step = 1; step < 128; step *= 2) { __syncthreads(); int left = threadIdx.x >= step ? s[threadIdx.x - step] : 0; if (waits) __syncthreads(); s[threadIdx.x] += left; }
    p[threadIdx.x] = s[threadIdx.x];
}
long scan_in_place(bool bug) { int *a = input(); scan<<<1, 128>>>(a, !bug); return fetch(a); }
__global__ void warp_sum(int *out, const int *in, int n) {
    if (threadIdx.x >= n) return;
    int v = in[threadIdx.x];
    for (int step = 16; step; step /= 2) v += __shfl_down_sync(~0u, v, step);
    if (threadIdx.x == 0) *out = v;
}
long shuffle_from_exited(bool bug) { int *s = device(1); warp_sum<<<1, 32>>>(s, input(), bug ? 20 : 32); return fetch(s, 1); }
__global__ void last_block(int *partial, int *out, bool fences) {
    partial[blockIdx.x] = blockIdx.x;
    if (fences) __threadfence();
    if (atomicAdd(out, 1) == gridDim.x - 1) for (int i = 0; i < gridDim.x; ++i) out[1] += ((volatile int *)partial)[i];
}
long missing_fence(bool bug) { int *s = zeros(2); last_block<<<8, 1>>>(device(8), s, !bug); return fetch(s, 2); }
__global__ void locked(int *p, bool unlocks) { while (atomicCAS(&lock, 0, 1)) {} __threadfence(); ++*p; __threadfence(); if (unlocks) atomicExch(&lock, 0); }
long lock_never_released(bool bug) { int *s = zeros(1); locked<<<4, 2>>>(s, !bug); return fetch(s, 1); }
__global__ void pairs(int2 *p) { p[threadIdx.x] = make_int2(1, 2); }
long odd_offset(bool bug) { int *a = zeros(); pairs<<<1, 8>>>((int2 *)(a + (bug ? 1 : 2))); return fetch(a); }
__global__ void whole_grid(int *p) { p[INDEX] = 1; cooperative_groups::this_grid().sync(); p[64 + INDEX] = p[63 - INDEX]; }
long grid_sync_in_plain_launch(bool bug) {
    int *a = zeros(); void *arguments[] = {&a};
    if (bug) whole_grid<<<2, 32>>>(a); else cudaLaunchCooperativeKernel((void *)whole_grid, 2, 32, arguments);
    return fetch(a);
}
__global__ void heap(int *out, size_t bytes) { int *p = (int *)malloc(bytes); p[1] = 7; *out = ((volatile int *)p)[1]; free(p); }
long heap_exhausted(bool bug) { int *s = device(1); heap<<<1, 1>>>(s, bug ? 1 << 30 : 8); return fetch(s, 1); }

#define CASE(name, kind) {#name, name}
struct { const char *name; long (*run)(bool); } cases[] = {
    CASE(elements_for_bytes, uninitialized), CASE(small_allocation, out_of_bounds), CASE(pointer_size, uninitialized),
    CASE(grid_rounded_down, uninitialized), CASE(swapped_configuration, launch_fails), CASE(empty_grid, launch_fails),
    CASE(small_host_source, bad_copy), CASE(small_host_vector, bad_copy), CASE(address_of_pointer, bad_copy),
    CASE(swapped_copy, bad_copy), CASE(forgotten_result, uninitialized), CASE(forgotten_managed_result, uninitialized),
    CASE(forgotten_managed_input, uninitialized), CASE(wrong_buffer_back, uninitialized), CASE(width_for_pitch, uninitialized),
    CASE(null_output, host_pointer), CASE(vector_data, host_pointer), CASE(shallow_copy, host_pointer),
    CASE(member_of_device_struct, device_pointer_on_host), CASE(symbol_as_argument, host_pointer),
    CASE(copied_owner, use_after_free), CASE(free_for_cudafree, device_pointer_on_host), CASE(freed_in_stream, missing_sync),
    CASE(allocated_in_stream, missing_sync), CASE(unregistered, host_pointer), CASE(managed_refill, missing_sync),
    CASE(staging_reuse, missing_sync), CASE(neighbouring_chunk, missing_sync), CASE(registered_read, missed),
    CASE(event_too_early, missing_sync), CASE(query_for_wait, missing_sync), CASE(early_timing, missing_sync),
    CASE(memset_in_default_stream, missing_sync), CASE(constant_between_streams, missing_sync),
    CASE(destroyed_stream, use_after_free), CASE(constant_overrun, out_of_bounds), CASE(negative_remainder, out_of_bounds),
    CASE(local_overrun, out_of_bounds), CASE(shared_elements_for_bytes, out_of_bounds), CASE(stencil_in_place, race),
    CASE(plain_increment, race), CASE(barrier_across_blocks, race), CASE(ragged_reduction, uninitialized),
    CASE(warp_synchronous, race), CASE(scan_in_place, race), CASE(shuffle_from_exited, bad_mask), CASE(missing_fence, race),
    CASE(lock_never_released, deadlock), CASE(odd_offset, misaligned), CASE(grid_sync_in_plain_launch, kernel_fault),
    CASE(heap_exhausted, host_pointer),
};

int main(int argc, char **argv) {
    std::iota(host, host + N, 0);
    for (auto each : cases) {
        if (argc > 1 && strcmp(argv[1], each.name)) continue;
        long result = each.run(argc > 1);
        cudaError_t waited = cudaDeviceSynchronize();
        printf("%s %ld %s\n", each.name, result, cudaGetErrorName(waited ? waited : cudaGetLastError()));
    }
}
