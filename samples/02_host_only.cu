// A file with no kernel
// CUDA's vector types work in host code too. nvcc still runs the device compiler, and embeds an empty cubin.
#include <cstdio>

template <typename T>
void describe(const char *name) {
    printf("%-8s %2zu bytes, aligned to %2zu\n", name, sizeof(T), alignof(T));
}

int main() {
    describe<int>("int");
    describe<double>("double");
    describe<float3>("float3");
    describe<float4>("float4");
    describe<dim3>("dim3");
}
