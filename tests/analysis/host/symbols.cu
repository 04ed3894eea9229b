__device__ float table[32];
__managed__ float common[32];
__global__ void fill(float *p) { p[threadIdx.x] = 1; }
__global__ void named() { table[threadIdx.x] = 1; }

int main() {
    fill<<<1, 32>>>(table);
    fill<<<1, 32>>>(common);
    named<<<1, 32>>>();
    float *p, host[4];
    cudaGetSymbolAddress((void **)&p, table);
    cudaMemcpy(host, p, 32 * sizeof(float), cudaMemcpyDeviceToHost);
    fill<<<1, 32>>>(p);
}

__global__ void biased(float *p, const float *bias, bool has, int n) { if (threadIdx.x < n) p[threadIdx.x] = has ? bias[threadIdx.x] : 0; }
void flags(float *p, int n) {
    float dummy[8];
    biased<<<1, 8>>>(p, dummy, false, n);
    biased<<<1, 8>>>(p, dummy, true, n);  // host_pointer
}

using Reference = float &;
void keep(Reference);
void references() {
    float *d;
    cudaMalloc(&d, 400);
    decltype(d[0]) declared = d[1];
    decltype(auto) deduced = d[2];
    Reference aliased = d[3];
    float &braced{d[4]};
    keep(d[5]);
    bool is_safe = noexcept(d[6] + 1);
    float copied = d[7];  // device_pointer_on_host
    auto also = d[8];  // device_pointer_on_host
}
