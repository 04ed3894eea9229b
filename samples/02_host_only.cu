// A file with no kernel
// The vector types work on the host too. nvcc still runs its device pipeline, and packs an empty cubin.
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
