"""Records kernel launches, whether they are written with `<<<>>>` or with the runtime's functions."""

from msgspec.structs import replace

from inspector.analysis.host.execution.arguments import field_at, iter_narrowings, passed_argument, stored_argument
from inspector.analysis.host.execution.attributes import AttributeStore, function_of
from inspector.analysis.host.execution.events import KernelCall
from inspector.analysis.host.execution.external import ExternalCall
from inspector.analysis.host.execution.memory import POINTER, Cell, unknown_contents
from inspector.analysis.host.execution.program import HostProgram
from inspector.analysis.host.execution.values import Pointer, Value, iter_pointers
from inspector.ir.expr import Expr
from inspector.ir.types import Type
from inspector.lift.host.statements import Place
from inspector.model.quantity import Quantity
from inspector.model.source import Invocation, PassedValue

API_LAUNCHES = ("cudaLaunchKernel", "cudaLaunchCooperativeKernel", "cudaLaunchKernelExC")

# The values of cudaLaunchAttributeID.
_COOPERATIVE, _CLUSTER_DIMENSION = 2, 4
_CHANGE_LIMITS = (11, 17, 18)
_LAUNCH_ATTRIBUTE_BYTES = 72
_MAX_LAUNCH_ATTRIBUTES = 16


def configured(call: ExternalCall, grid: int, block: int, shared: int, stream: int) -> KernelCall:
    """A launch that has no kernel yet, from the arguments with these indexes."""
    places = (call.site.call.arguments[index] for index in (grid, block))
    # Reading a `dim3` from where it is stored gives its unknown sizes the names that they have in the source.
    addresses = [call.frame.address(call.state, p) if isinstance(p, Place) else unknown_contents() for p in places]
    invocation = Invocation((), _sizes(call, addresses[0]), _sizes(call, addresses[1]), Quantity(call.number(shared)))
    return KernelCall(invocation, call.argument(stream), stack=call.stack, guard=call.state.guard)


class LaunchRecorder:
    def __init__(self, program: HostProgram, attributes: AttributeStore) -> None:
        self._program = program
        self._excerpts = program.excerpts
        self._attributes = attributes

    def launch(self, call: ExternalCall, pushed: KernelCall, function: str | None) -> None:
        """The call of a kernel's host function that follows `__cudaPushCallConfiguration`."""
        frame, parameters, passed = call.frame, self._program.kernels.get(function or "", []), []
        for parameter, operand, value in zip(parameters, call.site.call.arguments, call.arguments, strict=False):
            if isinstance(operand, Place):
                passed.append(stored_argument(self._excerpts, call, parameter, frame.address(call.state, operand)))
            elif parameter.members and isinstance(value, Pointer):  # a class with a destructor is passed by reference
                passed.append(stored_argument(self._excerpts, call, parameter, value))
            else:
                passed.append(passed_argument(self._excerpts, call, parameter, value))
        self._record(
            call, replace(pushed, narrowings=dict(iter_narrowings(call)), guard=call.state.guard), function, passed
        )
        frame.memory.hand_over(call.state, call.arguments)
        for pointer in (pointer for value in call.arguments for pointer in iter_pointers(value)):
            if pointer.object.kind == "unknown" and pointer.object in call.state.memory:  # it may be managed memory
                frame.memory.forget(call.state, pointer)

    def launch_through_api(self, call: ExternalCall, name: str) -> None:
        if name == "cudaLaunchKernelExC":
            kernel, arguments, launch = call.argument(1), call.argument(2), _configured_by_struct(call)
        else:
            kernel, arguments = call.argument(0), call.argument(3)
            launch = replace(configured(call, 1, 2, 4, 5), is_cooperative="Cooperative" in name)
        values = call.frame.values
        array, simplifier = values.as_pointer(arguments), values.simplifier
        for target, guard in values.alternatives(kernel, call.state.guard):
            function, passed = function_of(target), []
            for index, parameter in enumerate(self._program.kernels.get(function or "", [])):
                slot = replace(array, offset=simplifier.add(array.offset, simplifier.constant(8 * index, 64)))
                address = call.frame.load(call.state, slot, POINTER)
                passed.append(stored_argument(self._excerpts, call, parameter, address))
            self._record(call, replace(launch, api=name, guard=guard), function, passed)
        call.frame.memory.hand_over(call.state, [arguments])

    def _record(self, call: ExternalCall, launch: KernelCall, function: str | None, passed: list[PassedValue]) -> None:
        calls = tuple(site.call.at.at for site in launch.user_calls[:-1] if site.call.at)
        invocation = replace(launch.invocation, arguments=tuple(passed), calls=calls)
        attributes = self._attributes.read(call, function or "")
        call.events.append(replace(launch, invocation=invocation, function=function, attributes=attributes))


def _configured_by_struct(call: ExternalCall) -> KernelCall:
    frame, state, config = call.frame, call.state, call.argument(0)
    grid, block = (_sizes(call, field_at(call, config, name)) for name in ("gridDim", "blockDim"))
    invocation = Invocation((), grid, block, Quantity(_number(call, config, "dynamicSmemBytes", Type.U64)))
    stream = frame.load(state, field_at(call, config, "stream"), POINTER, is_element=False)
    launch = KernelCall(invocation, stream, stack=call.stack, guard=state.guard)
    count = _number(call, config, "numAttrs", Type.U32).value
    if count is None or count > _MAX_LAUNCH_ATTRIBUTES:
        return replace(launch, has_other_attributes=True)
    first = frame.values.as_pointer(frame.load(state, field_at(call, config, "attrs"), POINTER))
    for index in range(count):
        attribute, kind = _attribute(call, first, index)
        if kind == _CLUSTER_DIMENSION:
            launch = replace(launch, cluster=_sizes(call, field_at(call, attribute, "val", "clusterDim")))
        elif kind == _COOPERATIVE:
            value = _number(call, field_at(call, attribute, "val"), "cooperative", Type.S32)
            launch = replace(launch, is_cooperative=value.value != 0)
        elif kind is None or kind in _CHANGE_LIMITS:
            launch = replace(launch, has_other_attributes=True)
    return launch


def _attribute(call: ExternalCall, first: Pointer, index: int) -> tuple[Pointer, int | None]:
    """An element of the array, and its id. It was written by its index or, through a pointer, by its offset."""
    offset = call.frame.values.simplifier.constant(index * _LAUNCH_ATTRIBUTE_BYTES, 64)
    candidates = (replace(first, element=(index,)), replace(first, offset=offset)) if index else (first,)
    for candidate in candidates if first.position == 0 or not index else ():
        if (kind := _number(call, candidate, "id", Type.S32).value) is not None:
            return candidate, kind
    return first, None


def _sizes(call: ExternalCall, address: Value) -> tuple[Quantity, ...]:
    return tuple(Quantity(_number(call, address, axis, Type.U32)) for axis in "xyz")


def _number(call: ExternalCall, address: Value, name: str, of_type: Type) -> Expr:
    value = call.frame.load(call.state, field_at(call, address, name), Cell(of_type), is_element=False)
    return call.frame.values.number(value, of_type)
