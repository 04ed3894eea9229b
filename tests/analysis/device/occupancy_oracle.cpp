// Prints what the toolkit's own calculator answers, for the limits in the toolkit's own table.
// Each input line is: architecture, registers, static shared, dynamic shared, barriers, threads.
#include <cstdio>
#include <cuda/__device/arch_traits.h>
#include <cuda_occupancy.h>

// The table's header refers to this, and the oracle links no runtime.
extern "C" const char *cudaGetErrorString(cudaError_t) { return "error"; }

int main() {
    int number, registers, fixed, dynamic, barriers, threads;
    while (scanf("%d %d %d %d %d %d", &number, &registers, &fixed, &dynamic, &barriers, &threads) == 6) {
        auto traits = cuda::arch_traits_for(cuda::compute_capability{number});
        cudaOccDeviceProp device;
        device.computeMajor = number / 10;
        device.computeMinor = number % 10;
        device.maxThreadsPerBlock = traits.max_threads_per_block;
        device.maxThreadsPerMultiprocessor = traits.max_threads_per_multiprocessor;
        device.regsPerBlock = traits.max_registers_per_block;
        device.regsPerMultiprocessor = traits.max_registers_per_multiprocessor;
        device.warpSize = traits.warp_size;
        device.sharedMemPerBlock = traits.max_shared_memory_per_block;
        device.sharedMemPerMultiprocessor = traits.max_shared_memory_per_multiprocessor;
        device.sharedMemPerBlockOptin = traits.max_shared_memory_per_block_optin;
        device.reservedSharedMemPerBlock = traits.reserved_shared_memory_per_block;
        device.numSms = 1;
        cudaOccFuncAttributes kernel;
        kernel.maxThreadsPerBlock = 1024;
        kernel.numRegs = registers;
        kernel.sharedSizeBytes = fixed;
        kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
        kernel.maxDynamicSharedSizeBytes = dynamic;
        kernel.numBlockBarriers = barriers;
        cudaOccDeviceState state;
        cudaOccResult result;
        if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads, dynamic)) return 1;
        printf("%d %u\n", result.activeBlocksPerMultiprocessor, result.limitingFactors);
    }
}
