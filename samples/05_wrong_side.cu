// Calling a device function from the host
// `halve` is compiled only for the device, so calling it from host code is a compile error.
// cuinspect: --expect-error
__device__ int halve(int value) { return value / 2; }

int main() {
    return halve(84);
}
