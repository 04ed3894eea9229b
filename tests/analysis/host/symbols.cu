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
