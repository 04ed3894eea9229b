"""The device code of a program: its modules, and the kernels and variables that the host registers in them."""

from collections.abc import Sequence

from msgspec import Struct

from inspector.lift.functions import lift_function
from inspector.model.program import Kernel
from inspector.model.run import Buffer, MemoryKind
from inspector.runtime.device_code import DeviceCode
from inspector.runtime.errors import unsupported
from inspector.runtime.memory import Allocation, DeviceMemory
from inspector.sim.images import PtxImage


class Module:
    def __init__(self, code: DeviceCode, memory: DeviceMemory) -> None:
        self.code = code
        self.image = PtxImage(code.ptx, memory.simulated, lift_function)
        self.image.frame_bytes = code.frame_bytes
        self.kernels = {kernel.symbol: LoadedKernel(kernel, self) for kernel in code.kernels}
        self.variables: dict[str, Allocation] = {}
        for variable in code.ptx.variables:
            if variable.space == "global":
                kind: MemoryKind = "managed" if ".managed" in variable.declaration else "variable"
                allocation = memory.allocate(kind, variable.size or 0, None, variable.name)
                self.variables[variable.name] = allocation
                self.image.regions[variable.name] = allocation.region
        for variable in code.ptx.variables:  # now that every address that an initialiser can name is fixed
            if variable.space == "global":
                self.image.initialize(variable, self.variables[variable.name].storage)
            elif variable.space == "const":
                buffer = Buffer("variable", variable.size or 0, None, variable.name)
                self.variables[variable.name] = memory.adopt(self.image.region_of(variable.name), buffer)


class LoadedKernel(Struct, eq=False):
    kernel: Kernel
    module: Module
    shared_limit: int | None = None  # from `cudaFuncSetAttribute`


class Modules:
    def __init__(self, codes: Sequence[DeviceCode], memory: DeviceMemory) -> None:
        self._memory = memory
        self._unloaded = [(fatbin, code) for code in codes for fatbin in code.fatbins]
        self._loaded: list[Module] = []
        self.kernels: dict[int, LoadedKernel] = {}  # by the address of the host function
        self.variables: dict[int, Allocation] = {}  # by the address of the host's shadow variable

    def load(self, fatbin: bytes) -> int:
        """Returns a handle for the module."""
        index = next((n for n, (own, _) in enumerate(self._unloaded) if own == fatbin), None)
        if index is None:
            raise unsupported("device code from a prebuilt library")
        code = self._unloaded.pop(index)[1]
        if not any(module.code is code for module in self._loaded):
            self._loaded.append(Module(code, self._memory))
        return 1 + next(n for n, module in enumerate(self._loaded) if module.code is code)

    def __getitem__(self, handle: int) -> Module:
        return self._loaded[handle - 1]
