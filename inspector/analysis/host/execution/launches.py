"""Records kernel launches, whether they are written with `<<<>>>` or with the runtime's functions."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from inspector.analysis.host.execution.events import Configuration, KernelAttributes, KernelCall, Narrowing
from inspector.analysis.host.execution.external import ExternalCall
from inspector.analysis.host.execution.memory import POINTER, Cell, State, child, member, unknown_contents
from inspector.analysis.host.execution.program import HostProgram
from inspector.analysis.host.execution.values import Aggregate, MemoryObject, Pointer, Value, Values, iter_pointers
from inspector.analysis.launch.parameters import KernelParameter
from inspector.formats.gimple import Field
from inspector.formats.scalars import DOUBLE, FLOAT, INT, LONG, SIZE, UNSIGNED, Scalar, scalar_named
from inspector.ir.expr import Expr, Op
from inspector.ir.types import Type
from inspector.lift.host.statements import HostFunction, HostRegister, Place
from inspector.model.quantity import Quantity
from inspector.model.source import PassedValue

API_LAUNCHES = ("cudaLaunchKernel", "cudaLaunchCooperativeKernel", "cudaLaunchKernelExC")
ATTRIBUTE_SETTERS = (
    "cudaFuncSetAttribute",
    "cuFuncSetAttribute",
    "cudaKernelSetAttributeForDevice",
    "cuKernelSetAttribute",
)

# The values of cudaFuncAttribute, as positions among the fields of `KernelAttributes`.
_FUNCTION_ATTRIBUTES = {8: 0, 14: 1, 16: 2, 10: 3, 11: 3, 12: 3, 13: 3}
# The values of cudaLaunchAttributeID.
_COOPERATIVE, _CLUSTER_DIMENSION = 2, 4
_CHANGE_LIMITS = (11, 17, 18)
_LAUNCH_ATTRIBUTE_BYTES = 72
_MAX_LAUNCH_ATTRIBUTES = 16
_WIDE_SCALARS = (SIZE, LONG, INT, UNSIGNED, FLOAT, DOUBLE, Scalar("short", 16), Scalar("unsigned short", 16, False))


class Launches:
    def __init__(self, program: HostProgram, values: Values) -> None:
        self._program = program
        self._values = values
        self._attributes: dict[str, MemoryObject] = {}

    def push_configuration(self, call: ExternalCall) -> Value:
        call.frame.configuration = self._configuration(call, 0, 1, 2, 3)
        return self._values.null

    def _configuration(self, call: ExternalCall, grid: int, block: int, shared: int, stream: int) -> Configuration:
        sizes = (self._dim3(call, index) for index in (grid, block))
        return Configuration(call.site, next(sizes), next(sizes), call.number(shared), call.argument(stream))

    def _dim3(self, call: ExternalCall, index: int) -> tuple[Expr, ...]:
        """Reading it from where it is stored gives unknown sizes the names that they have in the source."""
        place = call.site.call.arguments[index]
        return self._sizes(
            call, call.frame.address(call.state, place) if isinstance(place, Place) else unknown_contents()
        )

    def _sizes(self, call: ExternalCall, address: Value) -> tuple[Expr, ...]:
        return tuple(self._number(call, address, axis, Type.U32) for axis in "xyz")

    def _field(self, call: ExternalCall, address: Value, *names: str) -> Pointer:
        pointer = self._values.as_pointer(address)
        for name in names:
            pointer = call.frame.memory.step_into(pointer, member(name))
        return pointer

    def _number(self, call: ExternalCall, address: Value, name: str, of_type: Type) -> Expr:
        value = call.frame.load(call.state, self._field(call, address, name), Cell(of_type), is_element=False)
        return self._values.number(value, of_type)

    def launch(self, call: ExternalCall, function: str | None) -> None:
        """The call of a kernel's host function that follows `__cudaPushCallConfiguration`."""
        configuration, frame = call.frame.configuration, call.frame
        if configuration is None:
            return
        parameters = self._program.kernels.get(function or "", [])
        passed = []
        for parameter, operand, value in zip(parameters, call.site.call.arguments, call.arguments, strict=False):
            source = frame.address(call.state, operand) if isinstance(operand, Place) else None
            if parameter.members and isinstance(value, Pointer):  # a class with a destructor is passed by reference
                source = value
            passed.append(
                self._passed(call, parameter, value) if source is None else self._stored(call, parameter, source)
            )
        self._record(call, function, configuration, tuple(passed), None, dict(_iter_narrowings(call)))
        frame.memory.hand_over(call.state, call.arguments)
        self._forget_shared_memory(call, call.arguments)

    def launch_through_api(self, call: ExternalCall, name: str) -> None:
        if name == "cudaLaunchKernelExC":
            kernel, arguments, configuration = call.argument(1), call.argument(2), self._extended_configuration(call)
        else:
            kernel, arguments = call.argument(0), call.argument(3)
            configuration = replace(self._configuration(call, 1, 2, 4, 5), is_cooperative="Cooperative" in name)
        array, simplifier = self._values.as_pointer(arguments), self._values.simplifier
        for target, guard in self._values.alternatives(kernel, call.state.guard):
            function = function_of(target)
            passed = []
            for index, parameter in enumerate(self._program.kernels.get(function or "", [])):
                slot = replace(array, offset=simplifier.add(array.offset, simplifier.constant(8 * index, 64)))
                passed.append(self._stored(call, parameter, call.frame.load(call.state, slot, POINTER)))
            self._record(
                replace(call, state=State(guard, call.state.memory)), function, configuration, tuple(passed), name, {}
            )
        call.frame.memory.hand_over(call.state, [arguments])

    def _extended_configuration(self, call: ExternalCall) -> Configuration:
        frame, state, config = call.frame, call.state, call.argument(0)
        configuration = Configuration(
            call.site,
            self._sizes(call, self._field(call, config, "gridDim")),
            self._sizes(call, self._field(call, config, "blockDim")),
            self._number(call, config, "dynamicSmemBytes", Type.U64),
            frame.load(state, self._field(call, config, "stream"), POINTER, is_element=False),
        )
        count = self._number(call, config, "numAttrs", Type.U32).value
        if count is None or count > _MAX_LAUNCH_ATTRIBUTES:
            return replace(configuration, has_other_attributes=True)
        first = self._values.as_pointer(frame.load(state, self._field(call, config, "attrs"), POINTER))
        for index in range(count):
            offset = self._values.simplifier.constant(index * _LAUNCH_ATTRIBUTE_BYTES, 64)
            candidates = (
                (replace(first, element=(index,)), replace(first, offset=offset))
                if first.position == 0
                else (first,)[index:]
            )
            kinds = ((each, self._number(call, each, "id", Type.S32).value) for each in candidates)
            attribute, kind = next(((each, kind) for each, kind in kinds if kind is not None), (first, None))
            if kind == _CLUSTER_DIMENSION:
                configuration = replace(
                    configuration, cluster=self._sizes(call, self._field(call, attribute, "val", "clusterDim"))
                )
            elif kind == _COOPERATIVE:
                is_set = self._number(call, self._field(call, attribute, "val"), "cooperative", Type.S32).value != 0
                configuration = replace(configuration, is_cooperative=is_set)
            elif kind is None or kind in _CHANGE_LIMITS:
                configuration = replace(configuration, has_other_attributes=True)
        return configuration

    def _record(
        self,
        call: ExternalCall,
        function: str | None,
        configuration: Configuration,
        arguments: tuple[PassedValue, ...],
        api: str | None,
        narrowings: dict[int, Narrowing],
    ) -> None:
        stack, attributes = (*call.frame.stack, configuration.site), self._read_attributes(call, function or "")
        call.events.append(
            KernelCall(
                function, configuration, arguments, attributes, api, narrowings, stack=stack, guard=call.state.guard
            )
        )

    def _forget_shared_memory(self, call: ExternalCall, arguments: list[Value]) -> None:
        """Memory of unknown kind may be managed, so the kernel may change it."""
        for pointer in (pointer for value in arguments for pointer in iter_pointers(value)):
            if pointer.object.kind == "unknown" and pointer.object in call.state.memory:
                call.frame.memory.forget(call.state, pointer)

    def _stored(self, call: ExternalCall, parameter: KernelParameter, address: Value) -> PassedValue:
        """The argument that is stored at an address."""
        if not parameter.members:
            cell = POINTER if parameter.kind == "pointer" else parameter.scalar and Cell(parameter.scalar.type)
            value = cell and call.frame.load(call.state, address, cell, is_element=False)
            return self._passed(call, parameter, value) if value else PassedValue()
        members = []
        for each in parameter.members:
            pointer = self._values.as_pointer(address)
            for step in each.path:
                pointer = (
                    self._member(call, pointer, step)
                    if isinstance(step, str)
                    else replace(pointer, element=(*pointer.element, step))
                )
            members.append(self._stored(call, each, pointer))
        return PassedValue(members=tuple(members))

    def _member(self, call: ExternalCall, struct: Pointer, name: str) -> Pointer:
        """gcc puts two underscores before the name of a lambda's capture."""
        contents = child(call.frame.memory.array_at(call.state, struct), struct.position or 0)
        fields = contents.parts if isinstance(contents, Aggregate) else {}
        is_capture = any(isinstance(field, Field) and field.name == f"__{name}" for field in fields)
        return self._field(call, struct, f"__{name}" if is_capture else name)

    def _passed(self, call: ExternalCall, parameter: KernelParameter, value: Value) -> PassedValue:
        (value, _), *others = self._values.alternatives(value, call.state.guard)
        if others:
            return PassedValue()
        if parameter.kind != "pointer" and not isinstance(value, Pointer):
            # An enumeration has no scalar type until the PTX is consulted.
            number = self._values.number(value, parameter.scalar.type) if parameter.scalar else value
            return PassedValue(Quantity(number) if isinstance(number, Expr) else None)
        if not isinstance(value, Pointer):
            return PassedValue(Quantity(value) if value is self._values.null else None)
        size = None if value.path else value.object.size
        offset = None if value.path or any(value.element) else Quantity(value.offset)
        allocation = self._program.excerpts.allocation(value.object)
        is_valid = Quantity(value.is_valid) if allocation and value.is_valid else None
        is_unwritten = value.object.kind == "device" and not value.object.may_be_written
        return PassedValue(is_valid, allocation, Quantity(size) if size else None, offset, is_unwritten=is_unwritten)

    def _attributes_of(self, function: str) -> Pointer:
        """A kernel's attributes are kept in memory, so that branches and loops treat them like variables."""
        if function not in self._attributes:
            initial = Aggregate({0: self._values.simplifier.constant(-1, 32)}, None)
            self._attributes[function] = self._values.new_object("pageable", initial=initial)
        return self._values.pointer_to(self._attributes[function])

    def _attribute(self, function: str, index: int) -> Pointer:
        return replace(self._attributes_of(function), offset=self._values.simplifier.constant(4 * index, 64))

    def set_attribute(self, call: ExternalCall, name: str) -> None:
        function, attribute = function_of(call.argument(0)), call.number(1, Type.S32).value
        if name != "cudaFuncSetAttribute" or function is None or attribute is None:
            if name != "cudaFuncSetAttribute" or attribute is None or attribute in _FUNCTION_ATTRIBUTES:
                self.forget_attributes(call, self._program.kernels)
        elif attribute in _FUNCTION_ATTRIBUTES:
            call.frame.memory.store(
                call.state, self._attribute(function, _FUNCTION_ATTRIBUTES[attribute]), call.number(2, Type.S32)
            )

    def forget_attributes(self, call: ExternalCall, kernels: Iterable[str]) -> None:
        call.frame.memory.forget_objects(call.state, [self._attributes_of(function).object for function in kernels])

    def change_device(self, call: ExternalCall) -> None:
        """Each device has its own attributes."""
        self.forget_attributes(call, [name for name, stored in self._attributes.items() if stored in call.state.memory])

    def _read_attributes(self, call: ExternalCall, function: str) -> KernelAttributes:
        cells = (
            call.frame.memory.load(call.state, self._attribute(function, index), Cell(Type.S32)) for index in range(4)
        )
        return KernelAttributes(*(self._values.number(cell, Type.S32) for cell in cells))


def function_of(value: Value) -> str | None:
    return value.object.symbol if isinstance(value, Pointer) and value.object.kind == "function" else None


def _iter_narrowings(call: ExternalCall) -> Iterator[tuple[int, Narrowing]]:
    """gcc may narrow the operands of an argument's arithmetic, so the conversion need not be the last operation."""
    frame = call.frame
    for index, operand in enumerate(call.site.call.arguments):
        register = operand.attribute if isinstance(operand, Expr) else None
        if isinstance(register, HostRegister) and (source := _narrowed_from(frame.function, register)):
            written = scalar_named(source.type_name.replace("long unsigned int", "size_t"))
            scalar = written or next(each for each in _WIDE_SCALARS if each.type is source.type)
            yield index, Narrowing(frame.values.number(frame.registers[source], source.type), scalar)


def _narrowed_from(function: HostFunction, register: HostRegister) -> HostRegister | None:
    """The wider value that a temporary is converted from."""
    definition = None if register.variable else function.definitions.get(register)
    if definition is None or not isinstance(value := definition.value, Expr):
        return None
    sources = [node.attribute for node in value.walk() if isinstance(node.attribute, HostRegister)]
    if value.op in (Op.RESIZE, Op.CONVERT) and sources[0].is_typed and not sources[0].is_pointer:
        source, target = sources[0].type, register.type
        is_narrower = (
            source.bits > max(target.bits, 8 * (target.bits == 1))
            if source.is_float == target.is_float
            else source.is_float
        )
        return sources[0] if is_narrower else None
    return next(filter(None, (_narrowed_from(function, source) for source in sources)), None)
