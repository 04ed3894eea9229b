"""What `cudaFuncSetAttribute` has set for each kernel."""

from collections.abc import Iterable

from msgspec.structs import replace

from inspector.analysis.host.execution.events import KernelAttributes
from inspector.analysis.host.execution.external import ExternalCall
from inspector.analysis.host.execution.memory import Cell
from inspector.analysis.host.execution.program import HostProgram
from inspector.analysis.host.execution.values import Aggregate, MemoryObject, Pointer, Value, Values
from inspector.ir.types import Type

ATTRIBUTE_SETTERS = (
    "cudaFuncSetAttribute",
    "cuFuncSetAttribute",
    "cudaKernelSetAttributeForDevice",
    "cuKernelSetAttribute",
)

# The values of cudaFuncAttribute, as positions among the fields of `KernelAttributes`.
_FUNCTION_ATTRIBUTES = {8: 0, 14: 1, 16: 2, 10: 3, 11: 3, 12: 3, 13: 3}


class AttributeStore:
    def __init__(self, program: HostProgram, values: Values) -> None:
        self._program = program
        self._values = values
        self._attributes: dict[str, MemoryObject] = {}

    def _attributes_of(self, function: str) -> Pointer:
        """A kernel's attributes are kept in memory, so that branches and loops treat them like variables."""
        if function not in self._attributes:
            initial = Aggregate({0: self._values.simplifier.constant(-1, 32)}, None)
            self._attributes[function] = self._values.new_object("pageable", initial=initial)
        return self._values.pointer_to(self._attributes[function])

    def _attribute(self, function: str, index: int) -> Pointer:
        return replace(self._attributes_of(function), offset=self._values.simplifier.constant(4 * index, 64))

    def set(self, call: ExternalCall, name: str) -> None:
        function, attribute = function_of(call.argument(0)), call.number(1, Type.S32).value
        if name != "cudaFuncSetAttribute" or function is None or attribute is None:
            if name != "cudaFuncSetAttribute" or attribute is None or attribute in _FUNCTION_ATTRIBUTES:
                self.forget(call, self._program.kernels)
        elif attribute in _FUNCTION_ATTRIBUTES:
            call.frame.memory.store(
                call.state, self._attribute(function, _FUNCTION_ATTRIBUTES[attribute]), call.number(2, Type.S32)
            )

    def forget(self, call: ExternalCall, kernels: Iterable[str]) -> None:
        call.frame.memory.forget_objects(call.state, [self._attributes_of(function).object for function in kernels])

    def change_device(self, call: ExternalCall) -> None:
        """Each device has its own attributes."""
        self.forget(call, [name for name, stored in self._attributes.items() if stored in call.state.memory])

    def read(self, call: ExternalCall, function: str) -> KernelAttributes:
        cells = (
            call.frame.memory.load(call.state, self._attribute(function, index), Cell(Type.S32)) for index in range(4)
        )
        return KernelAttributes(*(self._values.number(cell, Type.S32) for cell in cells))


def function_of(value: Value) -> str | None:
    return value.object.symbol if isinstance(value, Pointer) and value.object.kind == "function" else None
