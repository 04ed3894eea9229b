// Calling a device function from the host
// The host compiler never gets the body of `halve`, so the front end refuses the call.
// cuinspect: --expect-error
__device__ int halve(int value) { return value / 2; }

int main() {
    return halve(84);
}
