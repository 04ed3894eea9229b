// Virtual functions
// A virtual call cannot be inlined here, so each override is a separate function, called through a vtable.
struct Wave {
    __device__ virtual float at(float t) const = 0;
};

struct Saw : Wave {
    __device__ float at(float t) const override { return t - floorf(t); }
};

struct Flat : Wave {
    __device__ float at(float) const override { return 0.5f; }
};

// Constructed on the device, so that its vtable pointer is a device address.
__global__ void make(Wave **wave, bool saw) {
    *wave = saw ? static_cast<Wave *>(new Saw) : new Flat;
}

__global__ void play(Wave **wave, float *out) {
    out[threadIdx.x] = (*wave)->at(threadIdx.x * 0.125f);
}

void run(Wave **wave, float *out) {
    make<<<1, 1>>>(wave, true);
    play<<<1, 64>>>(wave, out);
}
