// Dynamic parallelism: a kernel that launches a kernel
// On the device, `<<<>>>` uses no stub. It calls the device runtime, which needs `-rdc=true`.
// cuinspect: -- -rdc=true
__global__ void refine(float *cell) { cell[threadIdx.x] *= 0.5f; }

__global__ void survey(float *cells) {
    float *cell = cells + 32 * threadIdx.x;
    if (*cell > 1.0f)
        refine<<<1, 32>>>(cell);
}

void run(float *cells) { survey<<<1, 8>>>(cells); }
