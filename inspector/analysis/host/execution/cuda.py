"""Models of the CUDA runtime's functions. A call is taken to succeed, unless its very purpose is to report a status."""

from collections.abc import Callable

from inspector.analysis.host.execution.events import RuntimeCall
from inspector.analysis.host.execution.external import ExternalCall
from inspector.analysis.host.execution.memory import member
from inspector.analysis.host.execution.names import place_name
from inspector.analysis.host.execution.values import Aggregate, Key, ObjectKind, Pointer, Unknown, Value, iter_pointers
from inspector.ir.expr import Expr, Op, binary
from inspector.ir.types import Type
from inspector.reference.runtime import DeviceProperty, RuntimeFunction, device_properties

_REPORT_STATUS = ("Error", "Query", "FuncSetAttribute", "EnablePeerAccess", "GetDeviceCount", "ExecUpdate")
_NUMBERS = {"bytes", "width", "height", "offset", "to_pitch", "from_pitch", "direction"}
_PITCH_ALIGNMENT = 512  # usual, but not promised
_NON_BLOCKING = 1  # cudaStreamNonBlocking


def call_runtime(call: ExternalCall, name: str, function: RuntimeFunction) -> Value | None:
    """Records the call, applies its effects on host memory, and returns its status."""
    values = call.frame.values
    arguments: dict[str, Value] = {}
    for role, index in function.positions(len(call.arguments)).items():
        value = call.number(index) if role in _NUMBERS else call.argument(index)
        (arguments[role], _), *others = values.alternatives(value, call.state.guard)
        if others:
            arguments[role] = value
    if function.kind not in ("allocate", "free"):
        call.frame.memory.hand_over(call.state, [v for v in call.arguments if v is not arguments.get("from")])
    if "from" in arguments:  # the copied data may hold pointers
        source = arguments["from"]
        call.frame.memory.hand_over(
            call.state, [call.frame.memory.array_at(call.state, p) for p in iter_pointers(source)]
        )
    if function.memory and function.kind == "allocate":
        arguments["pointer"] = _allocate(call, name, function, arguments)
    elif effect := _EFFECTS.get(name):
        effect(call)
    elif name.startswith("cudaOccupancy"):
        _query_occupancy(call, name)
    elif "to" in arguments:
        call.forget(function.roles.index("to"))
    elif not function.roles or function.kind == "allocate":
        _forget_outputs(call, name)
    if function.kind != "other" or not call.frame.is_aborting:
        call.events.append(RuntimeCall(name, function, arguments, stack=call.stack, guard=call.state.guard))
    return values.null if name.startswith("cuda") and not name.endswith(_REPORT_STATUS) else None


def _forget_outputs(call: ExternalCall, name: str) -> None:
    """A library's handle or descriptor is opaque, so only the variables that are passed by address can change."""
    if not name.startswith("cuda"):
        call.forget_arguments(is_deep="::" in name)
        return
    is_about_device = any(word in name for word in ("Device", "GetAttributes", "MemGetInfo", "Version"))
    for pointer in call.arguments:
        if isinstance(pointer, Pointer) and pointer.object.kind in ("pageable", "unknown"):
            call.frame.memory.forget(call.state, pointer, "device" if is_about_device else "input")


def _allocate(call: ExternalCall, name: str, function: RuntimeFunction, arguments: dict[str, Value]) -> Pointer:
    values, simplifier = call.frame.values, call.frame.values.simplifier
    if "pitch" in arguments:
        width = call.number(2)
        rows = binary(Op.DIV, binary(Op.ADD, width, _PITCH_ALIGNMENT - 1), _PITCH_ALIGNMENT)
        usual = simplifier.simplify(binary(Op.MUL, rows, _PITCH_ALIGNMENT))
        pitch = _output(call, 1, Type.U64, usual, (width.value, None))
        arguments["bytes"] = simplifier.multiply(pitch, call.number(3))
    size = values.number(arguments["bytes"], Type.U64)
    pointer = call.new_object(function.memory or "device", name, size=size)
    call.write(0, pointer)
    return pointer


def _output(
    call: ExternalCall, index: int, of_type: Type, default: Expr | None, bounds: tuple[int | None, int | None]
) -> Expr:
    """Writes a number that depends on the GPU through an argument."""
    target = call.argument(index)
    name, depth = (place_name(target), target.object.depth) if isinstance(target, Pointer) else ("", 0)
    value = call.frame.values.input(of_type, name, "device", default, bounds, depth)
    call.write(index, value)
    return value


def _create(kind: ObjectKind, flags_index: int | None = None) -> Callable[[ExternalCall], None]:
    def create(call: ExternalCall) -> None:
        flags = 0 if flags_index is None else call.number(flags_index).value
        is_blocking = None if flags is None else not flags & _NON_BLOCKING
        call.write(0, call.new_object(kind, call.site.callee, is_blocking=is_blocking))

    return create


def _property(call: ExternalCall, known: DeviceProperty, name: str, depth: int, axis: int = 0) -> Expr:
    values = call.frame.values
    if known.values:
        return values.simplifier.constant(known.values[axis], 64)
    default = values.simplifier.constant(known.typical, 32)
    return values.input(Type.S32, name, "device", default, (1, None), depth)


def _get_properties(call: ExternalCall) -> None:
    target = call.argument(0)
    owner, depth = (place_name(target), target.object.depth) if isinstance(target, Pointer) else ("", 0)
    rest = Unknown("device")
    fields: dict[Key, Value] = {}
    for name, known in device_properties().items():
        axes = range(len(known.attributes))
        cells: dict[Key, Value] = {
            4 * axis: _property(call, known, owner and f"{owner}.{name}", depth, axis) for axis in axes
        }
        fields[member(name)] = Aggregate(cells, rest, (member(name),))
    call.write(0, Aggregate(fields, rest))


def _get_attribute(call: ExternalCall) -> None:
    attribute, constant = call.number(1, Type.S32).value, call.frame.values.simplifier.constant
    known = next((each for each in device_properties().values() if attribute in each.attributes), None)
    if known and known.values and attribute:
        call.write(0, constant(known.values[known.attributes.index(attribute)], 32))
    else:
        _output(call, 0, Type.S32, constant(known.typical, 32) if known else None, (1 if known else 0, None))


def _query_occupancy(call: ExternalCall, name: str) -> None:
    constant = call.frame.values.simplifier.constant
    if "PotentialBlockSize" in name:
        _output(call, 0, Type.S32, constant(128, 32), (1, None))
        _output(call, 1, Type.S32, constant(256, 32), (1, 1024))
    elif "ActiveBlocks" in name:
        _output(call, 0, Type.S32, constant(1, 32), (0, 32))
    else:
        call.forget(0)


def _register_host_memory(call: ExternalCall) -> None:
    pointer = call.argument(0)
    if isinstance(pointer, Pointer) and pointer.object.kind == "pageable":
        pointer.object.kind = "pinned"


def _alias(kind: ObjectKind, source_kinds: tuple[str, ...]) -> Callable[[ExternalCall], None]:
    """The function gives a device's address for memory that the host knows by another."""

    def alias(call: ExternalCall) -> None:
        source = call.argument(1)
        is_whole = isinstance(source, Pointer) and source.object.kind in source_kinds and source.position == 0
        size = source.object.size if isinstance(source, Pointer) and is_whole and not source.path else None
        call.write(0, call.new_object(kind, call.site.callee, size=size, may_be_written=True))

    return alias


_EFFECTS: dict[str, Callable[[ExternalCall], None]] = {
    "cudaStreamCreate": _create("stream"),
    "cudaStreamCreateWithFlags": _create("stream", 1),
    "cudaStreamCreateWithPriority": _create("stream", 1),
    "cudaEventCreate": _create("event"),
    "cudaEventCreateWithFlags": _create("event"),
    "cudaGetDeviceProperties": _get_properties,
    "cudaDeviceGetAttribute": _get_attribute,
    "cudaHostRegister": _register_host_memory,
    "cudaHostGetDevicePointer": _alias("mapped", ("pinned",)),
    "cudaGetSymbolAddress": _alias("device", ("shadow",)),
}
