__global__ void twice(float *p, int n) {
#pragma unroll 1
  for (int i = threadIdx.x; i < n; i += 32) p[i] *= 2;
}
