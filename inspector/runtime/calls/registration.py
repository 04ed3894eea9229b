"""The calls that nvcc generates to register a program's kernels and variables before `main`."""

from inspector.formats.binary.fatbin import HEADER
from inspector.runtime.calls.pointers import put
from inspector.runtime.calls.registry import Call, exports
from inspector.runtime.errors import unsupported


@exports("__cudaRegisterFatBinary")
def register_fatbin(call: Call, wrapper: int) -> int:
    host = call.context.host
    _, _, start = host.unpack("iiQ", wrapper)
    _, _, header_size, size = host.unpack(HEADER.format, start)
    return call.context.modules.load(host.read(start, header_size + size).tobytes())


@exports("__cudaRegisterLinkedBinary")
def register_relocatable(call: Call, register_entities: int, wrapper: int) -> None:
    """Under -rdc, the device linker would generate this function."""
    call.context.host.call(register_entities, register_fatbin(call, wrapper))


@exports("__cudaRegisterFatBinaryEnd", "__cudaUnregisterFatBinary", "__cudaInitModule", survives_faults=True)
def is_module_ready(call: Call) -> int:
    return 1


@exports("__cudaRegisterFunction")
def register_kernel(call: Call, module: int, host_function: int, symbol_address: int) -> None:
    modules, symbol = call.context.modules, call.context.host.string(symbol_address)
    if kernel := modules[module].kernels.get(symbol):
        modules.kernels[host_function] = kernel


@exports("__cudaRegisterVar", "__cudaRegisterManagedVar")
def register_variable(call: Call, module: int, shadow: int, name_address: int) -> None:
    modules, name = call.context.modules, call.context.host.string(name_address)
    variable = modules[module].variables.get(name)
    if variable is None:
        raise unsupported(name)
    if call.name == "__cudaRegisterManagedVar":
        put(call, shadow, "Q", variable.address)
    else:
        modules.variables[shadow] = variable
