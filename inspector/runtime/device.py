"""The properties of the simulated GPU."""

from inspector.analysis.device.occupancy import DEFAULT_SHARED, MAX_BLOCK, MAX_GRID, MAX_THREADS, WARP, limits_of
from inspector.errors import InputError
from inspector.formats.c_header import FieldValue
from inspector.model.architecture import Arch
from inspector.model.run import SIMULATED_SUFFIX
from inspector.reference import load_table
from inspector.runtime.memory import DEVICE_MEMORY_BYTES

PITCH_ALIGNMENT = 512

_REGISTERS_PER_SM = 65536
_FIRST_WITH_PERSISTING_L2 = 80  # its sizes are in the proportions of an H200
_SUPPORTED = (
    "canMapHostMemory",
    "canUseHostPointerForRegisteredMem",
    "computePreemptionSupported",
    "concurrentKernels",
    "concurrentManagedAccess",
    "cooperativeLaunch",
    "deviceOverlap",
    "globalL1CacheSupported",
    "hostRegisterSupported",
    "localL1CacheSupported",
    "managedMemory",
    "memoryPoolsSupported",
    "streamPrioritiesSupported",
    "unifiedAddressing",
)
# The attributes whose names differ from their fields' by more than the case of a letter.
_ATTRIBUTE_FIELDS = {
    "ComputeCapabilityMajor": "major",
    "ComputeCapabilityMinor": "minor",
    "GlobalMemoryBusWidth": "memoryBusWidth",
    "GpuOverlap": "deviceOverlap",
    "MaxAccessPolicyWindowSize": "accessPolicyMaxWindowSize",
    "MaxPersistingL2CacheSize": "persistingL2CacheMaxSize",
    "MaxPitch": "memPitch",
    "MaxRegistersPerBlock": "regsPerBlock",
    "MaxRegistersPerMultiprocessor": "regsPerMultiprocessor",
    "MaxSharedMemoryPerBlock": "sharedMemPerBlock",
    "MaxSharedMemoryPerBlockOptin": "sharedMemPerBlockOptin",
    "MaxSharedMemoryPerMultiprocessor": "sharedMemPerMultiprocessor",
    "ReservedSharedMemoryPerBlock": "reservedSharedMemPerBlock",
    "TotalConstantMemory": "totalConstMem",
}


class Device:
    """`properties` has the fields of `cudaDeviceProp`. Those that it lacks are 0, as for a feature that is absent."""

    def __init__(self, arch: Arch, cuda_version: int) -> None:
        limits = limits_of(arch)
        if limits is None:
            raise InputError(
                f"cuinspect does not know the limits of {arch}, so it cannot simulate it. Choose another with -a."
            )
        rows = load_table("devices")["devices"]
        model = rows[max((number for number in rows if int(number) <= arch.number), key=int)]
        self.arch, self.limits, self.cuda_version = arch, limits, cuda_version
        self.sm_count: int = model["sms"]
        self.properties: dict[str, FieldValue] = {
            "name": f"{model['name'] if str(arch.number) in rows else arch}{SIMULATED_SUFFIX}".encode(),
            "major": arch.number // 10,
            "minor": arch.number % 10,
            "multiProcessorCount": self.sm_count,
            "clockRate": model["clock"] * 1000,
            "memoryClockRate": model["memory_clock"] * 1000,
            "memoryBusWidth": model["bus_bits"],
            "l2CacheSize": model["l2_kb"] * 1024,
            "totalGlobalMem": DEVICE_MEMORY_BYTES,
            "totalConstMem": 64 * 1024,
            "memPitch": 2**31 - 1,
            "textureAlignment": PITCH_ALIGNMENT,
            "warpSize": WARP,
            "maxThreadsPerBlock": MAX_THREADS,
            "maxThreadsDim": MAX_BLOCK,
            "maxGridSize": MAX_GRID,
            "maxThreadsPerMultiProcessor": limits.warps * WARP,
            "maxBlocksPerMultiProcessor": limits.blocks,
            "regsPerBlock": limits.block_registers,
            "regsPerMultiprocessor": _REGISTERS_PER_SM,
            "sharedMemPerBlock": DEFAULT_SHARED,
            "sharedMemPerBlockOptin": limits.block_shared,
            "sharedMemPerMultiprocessor": limits.shared_kb * 1024,
            "reservedSharedMemPerBlock": limits.reserved_shared,
            "asyncEngineCount": 2,
            **dict.fromkeys(_SUPPORTED, 1),
        }
        if arch.number >= _FIRST_WITH_PERSISTING_L2:
            self.properties["persistingL2CacheMaxSize"] = model["l2_kb"] * 1024 * 5 // 8
            self.properties["accessPolicyMaxWindowSize"] = 128 << 20

    def attribute(self, enumerator: str) -> int:
        """The value of a `cudaDeviceAttr`."""
        name = enumerator.removeprefix("cudaDevAttr")
        if sizes := {"MaxBlockDim": MAX_BLOCK, "MaxGridDim": MAX_GRID}.get(name[:-1]):
            return sizes["XYZ".index(name[-1])]
        wanted = _ATTRIBUTE_FIELDS.get(name, name).lower()
        return next((v for field, v in self.properties.items() if field.lower() == wanted and isinstance(v, int)), 0)
