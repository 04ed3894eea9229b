"""Whether the runtime accepts a launch, by the same limits that the static launch check uses."""

from inspector.analysis.device.occupancy import DEFAULT_SHARED, WARP, occupancy_of
from inspector.analysis.launch.limits import Settings, SharedLimit, check_kernel, check_shape
from inspector.model import launch_errors as errors
from inspector.model.launch_errors import LaunchError
from inspector.model.source import Geometry
from inspector.runtime.device import Device
from inspector.runtime.modules import LoadedKernel
from inspector.sim.launch import Launch

_FIRST_WITH_INVALID_VALUE = 13000  # before CUDA 13, a bad shape gave cudaErrorInvalidConfiguration
_BAD_SHAPES = (errors.ZeroDimension, errors.DimensionTooLarge, errors.BlockTooLarge)
_ERROR_NAMES: dict[type[LaunchError], str] = {
    errors.TooManyRegisters: "cudaErrorLaunchOutOfResources",
    errors.GridNotMultipleOfCluster: "cudaErrorInvalidClusterSize",
    errors.CooperativeGridTooLarge: "cudaErrorCooperativeLaunchTooLarge",
}


def shared_limit(loaded: LoadedKernel) -> int:
    """The most dynamic shared memory that a launch may ask for."""
    default = DEFAULT_SHARED - (loaded.kernel.shared_bytes or 0)
    return default if loaded.shared_limit is None else loaded.shared_limit


def resident_blocks(loaded: LoadedKernel, device: Device, threads: int, shared_bytes: int) -> int:
    """Without a cubin the register count is unknown, so only the limits on warps and blocks apply."""
    if shared_bytes > shared_limit(loaded):
        return 0
    if occupancy := occupancy_of(loaded.kernel, device.arch):
        return occupancy.resident(threads, shared_bytes).blocks
    return min(device.limits.blocks, device.limits.warps // -(-threads // WARP))


def why_rejected(loaded: LoadedKernel, launch: Launch, device: Device, *, is_cooperative: bool) -> LaunchError | None:
    geometry = Geometry(launch.grid, launch.block, launch.shared_bytes)
    limit: SharedLimit = "default" if loaded.shared_limit is None else loaded.shared_limit
    settings = Settings(frozenset({limit}), may_allow_large_clusters=True)
    result = check_shape(geometry) or check_kernel(geometry, loaded.kernel, device.arch, settings)
    if isinstance(result, LaunchError):
        return result
    if is_cooperative:
        resident = device.sm_count * resident_blocks(loaded, device, launch.block_size, launch.shared_bytes or 0)
        if launch.block_count > resident:
            return errors.CooperativeGridTooLarge(launch.block_count, resident)
    return None


def error_name(rejection: LaunchError, device: Device) -> str:
    if isinstance(rejection, _BAD_SHAPES) and device.cuda_version < _FIRST_WITH_INVALID_VALUE:
        return "cudaErrorInvalidConfiguration"
    return _ERROR_NAMES.get(type(rejection), "cudaErrorInvalidValue")
