// Functors and lambdas
// A functor or lambda is passed by value: the parameter holds its captures, and its body is inlined.
// cuinspect: -- --extended-lambda
struct AtLeast {
    float floor;
    __device__ float operator()(float v) const { return fmaxf(v, floor); }
};

template <typename F>
__global__ void apply(float *values, F f) {
    values[threadIdx.x] = f(values[threadIdx.x]);
}

void run(float *values, float gain, float bias) {
    apply<<<1, 32>>>(values, AtLeast{0.0f});
    apply<<<1, 32>>>(values, [=] __device__(float v) {
        return v * gain + bias;
    });
}
