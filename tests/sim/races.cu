// Each kernel has a race unless `fixed` is set.
#define KERNEL(name) extern "C" __global__ void name(int *p, int fixed)
#define I (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL(read_after_write) {
    __shared__ int s[64];
    s[threadIdx.x] = I;
    if (fixed) __syncthreads();
    p[I] = s[63 - threadIdx.x];
}
KERNEL(write_after_read) {
    __shared__ int s[64];
    int sum = 0;
    for (int tile = 0; tile < 3; ++tile) {
        s[threadIdx.x] = I + tile;
        __syncthreads();
        sum += s[63 - threadIdx.x] + s[threadIdx.x];
        if (fixed) __syncthreads();
    }
    p[I] = sum;
}
KERNEL(within_warp) {
    __shared__ int s[64];
    s[threadIdx.x] = I;
    if (fixed) __syncwarp();
    p[I] = s[threadIdx.x ^ 1];
}
KERNEL(warp_sync_is_too_weak) {
    __shared__ int s[64];
    s[threadIdx.x] = I;
    if (fixed) __syncthreads(); else __syncwarp();
    p[I] = s[threadIdx.x ^ 32];
}
KERNEL(barrier_is_too_weak) {
    p[I] = I;
    __syncthreads();
    p[512 + I] = p[fixed ? I ^ 32 : I ^ 64];
}
KERNEL(counter) { if (fixed) atomicAdd(p, 1); else ++*p; }
KERNEL(different_values) { p[0] = fixed ? 1 : I; }
KERNEL(neighbouring_bytes) { ((char *)p)[fixed ? I : I / 2] = I; }
KERNEL(vector_overlaps_scalar) {
    ((int4 *)p)[I] = make_int4(1, 2, 3, 4);
    asm volatile("" ::: "memory");
    p[4 * (fixed ? I : I ^ 1) + 3] = 5;
}
KERNEL(atomics_before_read) {
    __shared__ int bins[64];
    bins[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&bins[threadIdx.x / 2], 1);
    if (fixed) __syncthreads();
    p[I] = bins[threadIdx.x];
}
KERNEL(last_block_sums) {
    __shared__ bool is_last;
    if (threadIdx.x == 0) {
        p[1 + blockIdx.x] = 1;
        if (fixed) __threadfence();
        is_last = atomicAdd(p, 1) == gridDim.x - 1;
    }
    __syncthreads();
    if (is_last && threadIdx.x < gridDim.x) p[512 + threadIdx.x] = p[1 + threadIdx.x];
}
KERNEL(compare_and_swap_loop) {
    int seen = *p;
    if (fixed) for (int old; (old = atomicCAS(p, seen, max(seen, I))) != seen;) seen = old;
    else *p = max(seen, I);
}
KERNEL(copy_in_flight) {
    __shared__ int s[64];
    unsigned own = __cvta_generic_to_shared(s + threadIdx.x);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" :: "r"(own), "l"(p + I) : "memory");
    if (fixed) asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
    p[512 + I] = s[63 - threadIdx.x];
}
