// Small kernels that between them use most kinds of instruction. All take the same arguments.
#define KERNEL(name) extern "C" __global__ void name(const unsigned *in, unsigned *out, int n)

static __device__ float real(unsigned bits) { return (int)(bits >> 8) * 0x1p-20f - 7.0f; }

KERNEL(blend) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float a = real(in[i]), b = real(in[i + n]);
    out[i] = __float_as_uint(a > b ? fmaf(a, b, 1.5f) : fminf(a - b, -2.0f) * a);
}

KERNEL(running_sum) {
    unsigned sum = 1, last = 2;
#pragma unroll 1
    for (int k = threadIdx.x & 7; k < n; k += 5) {
        unsigned next = in[k] ^ last;
        last = sum;
        if (next & 4) sum += next * 3;
        else out[k + n] = in[k] >> 3;
    }
    out[threadIdx.x] = sum - last;
}

KERNEL(tree) {
    __shared__ int stage[64];
    int t = threadIdx.x;
    stage[t] = in[t];
    __syncthreads();
#pragma unroll 1
    for (int step = blockDim.x / 2; step > 0; step >>= 1) {
        if (t < step) stage[t] = max(stage[t], stage[t + step] - n);
        __syncthreads();
    }
    out[t] = stage[63 - t];
}

KERNEL(widths) {
    int t = threadIdx.x;
    long long wide = (long long)((const signed char *)in)[t] * ((const unsigned short *)in)[t + 3] - n;
    ((long long *)out)[t] = wide << 9;
    ((unsigned char *)out)[t + 600] = (wide >> 5) + __popc(in[t + 1]);
    out[t + 200] = __mulhi(in[t], in[t + 2]) + ((int)in[t + 4] >> 7);
}

KERNEL(lanes) {
    unsigned value = in[threadIdx.x];
    value += __shfl_xor_sync(~0u, value, 1);
    value -= __shfl_down_sync(~0u, value, 4);
    out[threadIdx.x + 1] = value ^ __ballot_sync(~0u, value & 16);
    if (threadIdx.x < n - 30) atomicAdd(out, value);
}

KERNEL(nested) {
    float total = 0;
#pragma unroll 1
    for (int row = 0; row < n / 16; ++row) {
#pragma unroll 1
        for (int column = row; column < 6; ++column) total = total * 0.5f + real(in[row * n + column + threadIdx.x]);
        out[row * 64 + threadIdx.x] = __float_as_uint(total);
    }
}

KERNEL(aliasing) {
    unsigned *mine = out + 4 * threadIdx.x;
    mine[0] = in[threadIdx.x] + 1;
    unsigned first = mine[n & 3];
    mine[1] = first * 7;
    mine[2] = mine[(n >> 1) & 1] - first;
    double precise = (double)first * 0.3 + n;
    mine[3] = __double2hiint(precise) ^ __double2loint(precise);
}
