// Code that differs by architecture
// Device code is compiled once per architecture. Five shuffles on sm_75 become one instruction on sm_80.
// cuinspect: -a sm_75 -a sm_80
__device__ int warp_max(int value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(~0u, value);
#else
    for (int lane = 16; lane; lane /= 2)
        value = max(value, __shfl_xor_sync(~0u, value, lane));
    return value;
#endif
}

__global__ void highest(const int *scores, int *best) {
    int top = warp_max(scores[threadIdx.x]);
    if (threadIdx.x == 0) *best = top;
}

void run(const int *scores, int *best) { highest<<<1, 32>>>(scores, best); }
