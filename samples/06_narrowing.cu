// A double, narrowed at the launch
// A launch becomes a plain C++ call, so its arguments are converted implicitly. Only the host compiler can warn.
// cuinspect: -- -Xcompiler -Wconversion
__global__ void advance(float *position, float step) {
    position[threadIdx.x] += step;
}

int main(int argc, char **) {
    float *position;
    cudaMalloc(&position, 32 * sizeof(float));
    double step = 0.1 * argc;
    advance<<<1, 32>>>(position, step);
}
