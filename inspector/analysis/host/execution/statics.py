"""The objects of static variables and functions, with the contents that the host object gives them."""

from functools import partial

from inspector.analysis.host.execution.memory import Cell, Initializer, unknown_contents
from inspector.analysis.host.execution.program import HostProgram
from inspector.analysis.host.execution.values import Aggregate, Key, MemoryObject, Pointer, Value, Values
from inspector.formats.gimple import Field
from inspector.formats.names import parse_name
from inspector.model.capture import StaticVariable

_DIM3 = {"x": 0, "y": 4, "z": 8}


class Statics:
    def __init__(self, program: HostProgram, values: Values, *, at_start: bool) -> None:
        """`at_start` says that execution begins with the program, so that every variable has its initial value."""
        self._program = program
        self._values = values
        self._at_start = at_start
        self._objects: dict[str, MemoryObject] = {}

    def __call__(self, symbol: str) -> MemoryObject:
        if symbol not in self._objects:
            self._objects[symbol] = self._make(symbol)
        return self._objects[symbol]

    def _make(self, symbol: str) -> MemoryObject:
        program, values = self._program, self._values
        name = "" if symbol.startswith(("_ZT", "_ZG")) else parse_name(symbol).base
        new = partial(values.new_object, name=name, symbol=symbol)
        if program.is_function(symbol):
            return new("function")
        if symbol in program.device_variables:
            size, is_managed = program.device_variables[symbol]
            shadow = new("managed" if is_managed else "shadow", size=values.simplifier.constant(size, 64))
            # The host reaches a managed variable through a pointer of the same name.
            return (
                new("pageable", initial=Aggregate({0: values.pointer_to(shadow)}, None), is_constant=True)
                if is_managed
                else shadow
            )
        variable = program.variables.get(symbol)
        if variable is None:
            return new("unknown")
        is_known = self._at_start or symbol not in program.mutable_variables
        contents = Aggregate({}, Initializer(read=partial(self._read, variable, name, is_known)))
        return new(
            "pageable",
            size=values.simplifier.constant(variable.size, 64),
            initial=unknown_contents() if variable.content is None else contents,
            is_constant=variable.is_constant,
        )

    def _read(
        self, variable: StaticVariable, name: str, is_known: bool, path: tuple[Key, ...], cell: Cell
    ) -> Value | None:
        value = self._initial_value(variable, path, cell)
        if is_known:
            return value
        is_default = path == (0,) and variable.size * 8 == cell.type.bits and not cell.is_pointer
        if is_default and value and not isinstance(value, Pointer):
            return self._values.input(cell.type, name, default=self._values.number(value, cell.type))
        return None

    def _initial_value(self, variable: StaticVariable, path: tuple[Key, ...], cell: Cell) -> Value | None:
        simplifier, content = self._values.simplifier, variable.content or b""
        if not content and not variable.pointers:
            return self._values.null
        offset = _offset_of(variable, path)
        if offset in variable.pointers:
            target, addend = variable.pointers[offset]
            return Pointer(self(target), simplifier.constant(addend, 64))
        # A number in a vtable is the offset of a virtual base, and base classes have no offsets here.
        is_vtable = any(target.startswith("_ZTI") for target, _ in variable.pointers.values())
        if offset is None or offset >= variable.size or is_vtable:
            return None
        data = content[offset : offset + max(cell.type.bits // 8, 1)]
        return simplifier.constant(int.from_bytes(data, "little"), cell.type.bits)


def _offset_of(variable: StaticVariable, path: tuple[Key, ...]) -> int | None:
    """The dump has no layouts, so the only members that can be found are those of a `dim3`, and the vtable pointer."""
    match path:
        case (int(offset),):
            return offset
        case (0, Field(name), 0) if name in _DIM3 and variable.size == 12:
            return _DIM3[name]
        case (0, Field(name), 0) if name.startswith("_vptr") and len(variable.pointers) == 1:
            return 0
    return None
