"""One activation of a function, and the evaluation of its operands."""

from collections.abc import Callable

from msgspec.structs import replace

from inspector.analysis.host.execution.calls import CallSite
from inspector.analysis.host.execution.events import KernelCall
from inspector.analysis.host.execution.memory import Cell, Memory, State, child, unknown_contents
from inspector.analysis.host.execution.names import holder_name, place_name
from inspector.analysis.host.execution.operators import apply
from inspector.analysis.host.execution.values import Aggregate, Choice, MemoryObject, Pointer, Value, iter_pointers
from inspector.formats.gimple import Field
from inspector.ir.expr import Expr, Op
from inspector.ir.flow import Block
from inspector.ir.types import Type
from inspector.lift.host.statements import HostFunction, HostRegister, Operand, Place, Variable


def cell_of(register: HostRegister) -> Cell:
    return Cell(register.type, register.is_pointer)


class Frame:
    def __init__(
        self,
        function: HostFunction,
        caller: "Frame | None",
        stack: tuple[CallSite, ...],
        memory: Memory,
        static: Callable[[str], MemoryObject],
        *,
        is_user: bool,
    ) -> None:
        self.function = function
        self.caller = caller
        self.stack = stack  # the calls that led here
        self.is_user = is_user
        self.memory = memory
        self.values = memory.values
        self.registers: dict[HostRegister, Value] = {}
        self.locals: dict[Variable, MemoryObject] = {}
        self.block: Block = function.flow.blocks[0]
        self.configuration: KernelCall | None = None  # pushed by `<<<>>>` for the launch that follows
        self._static = static

    @property
    def is_aborting(self) -> bool:
        """Whether it can only exit or throw from here, in a function that otherwise returns."""
        returning = self.function.returning
        is_here = self.block not in returning and self.function.flow.blocks[0] in returning
        return is_here or (self.caller is not None and self.caller.is_aborting)

    @property
    def depth(self) -> int:
        return len(self.stack)

    def assign(self, register: HostRegister, value: Value) -> None:
        if not register.is_typed and isinstance(value, Expr) and value in self.values.reals:
            value = unknown_contents()  # its bits would be taken for an integer's
        if not isinstance(value, Expr) or value.bits != register.width:
            is_untyped_real = isinstance(value, float) and not register.is_typed
            value = value if is_untyped_real else self.memory.typed(value, cell_of(register))
        if isinstance(value, Expr) and register.type.is_float and value.value != 0:
            self.values.reals.add(value)
        if self.is_user and register.variable:
            value = self._named(value, register.variable, register.type, self.depth)
        self.registers[register] = value

    def _named(self, value: Value, name: str, of_type: Type, depth: int) -> Value:
        if isinstance(value, Expr):
            return self.values.named(value, name, of_type, depth)
        name_pointee(value, name, depth)
        return value

    def evaluate(self, state: State, operand: Operand | None) -> Value:
        if isinstance(operand, Expr):
            return self._compute(state, operand)
        if isinstance(operand, Place):
            return self._contents(state, operand)
        return unknown_contents() if operand is None else operand

    def _compute(self, state: State, node: Expr) -> Value:
        if isinstance(register := node.attribute, HostRegister):
            value = self.registers.get(register)
            if value is None or isinstance(value, Choice | Aggregate):  # uninitialized, or joined after a loop
                self.assign(register, value or unknown_contents())
            return self.registers[register]
        if isinstance(place := node.attribute, Place):
            return self.address(state, place)
        if node.op is Op.CONST:
            return self.values.simplifier.constant(node.value or 0, node.bits)
        return apply(self.values, node, [self._compute(state, operand) for operand in node.operands])

    def object_of(self, variable: Variable) -> MemoryObject:
        if not variable.is_local:
            return self._static(variable.name)
        if variable not in self.locals:
            size = None if variable.size is None else self.values.simplifier.constant(variable.size, 64)
            self.locals[variable] = self.values.new_object(
                "pageable",
                name=variable.name if self.is_user else "",
                owner=self.function.symbol,
                size=size,
                depth=self.depth,
                is_pointer=variable.is_pointer,
            )
        return self.locals[variable]

    def address(self, state: State, place: Place) -> Value:
        if isinstance(place.base, Variable):
            return self._descend(state, self.values.pointer_to(self.object_of(place.base)), place)
        return self._descend(state, self._compute(state, place.base), place)

    def _descend(self, state: State, base: Value, place: Place) -> Value:
        if isinstance(base, Choice):
            sides = (self._descend(state, side, place) for side in (base.if_true, base.if_false))
            return self.values.choose(base.condition, *sides)
        if not place.steps:
            return base
        pointer, simplifier = self.values.as_pointer(base), self.values.simplifier
        for step in place.steps:
            if isinstance(step, Field):
                pointer = self.memory.step_into(pointer, step)
                continue
            index = self.values.number(self._compute(state, step.value), Type.S64)
            if step.stride:
                pointer = replace(pointer, offset=simplifier.add(pointer.offset, index, step.stride))
            elif index.value is not None and index.value < 1 << 32 and pointer.offset is self.values.null:
                pointer = replace(pointer, element=(*pointer.element, index.value))
            else:
                pointer = self.memory.somewhere_in(pointer)
        return pointer

    def load(self, state: State, address: Value, cell: Cell, *, is_element: bool = True) -> Value:
        if isinstance(address, Choice):
            sides = (
                self.load(state, side, cell, is_element=is_element) for side in (address.if_true, address.if_false)
            )
            return self.values.choose(address.condition, *sides)
        pointer = self.values.as_pointer(address)
        value = self.memory.load(state, pointer, cell)
        if isinstance(value, Expr) and value.op is Op.CONST:
            return value
        name = place_name(pointer, cell.type.bits // 8 if is_element else None)
        if name and isinstance(value, Pointer) and value.object.name:
            return value
        return self._named(value, name, cell.type, pointer.object.depth) if name else value

    def store(self, state: State, address: Value, value: Value, *, is_element: bool = True) -> None:
        """Writes a scalar, or one element of an array of structs."""
        if isinstance(address, Choice):
            self.memory.escape(value)
            for pointer in iter_pointers(address):
                self.memory.forget(state, pointer)
            return
        pointer = self.values.as_pointer(address)
        if isinstance(value, Pointer | Choice) and (name := holder_name(pointer, 8 if is_element else None)):
            name_pointee(value, name, pointer.object.depth)
        self.memory.store(state, pointer, value)

    def write(self, state: State, place: Place, value: Value) -> None:
        """Assigns a scalar, a struct or an array."""
        address = self.address(state, place)
        if not isinstance(value, Aggregate):
            self.store(state, address, value, is_element=place.is_element)
        elif isinstance(address, Pointer) and address.position == 0 and not (place.is_element or place.is_partial):
            self.memory.update(state, address, lambda _: value)
        elif isinstance(address, Pointer) and place.is_partial and address.position is not None:
            old = child(self.memory.array_at(state, address), address.position)
            self.store(state, address, _overlaid(old, child(value, 0)))
        else:
            self.store(state, address, child(value, 0))

    def _contents(self, state: State, place: Place) -> Value:
        """A struct or an array, by value."""
        address = self.address(state, place)
        if not isinstance(address, Pointer):
            return unknown_contents()
        array = self.memory.array_at(state, address)
        if not place.is_element and address.position == 0:
            return array
        return unknown_contents() if address.position is None else element_as_array(child(array, address.position))


def element_as_array(element: Value) -> Aggregate:
    return replace(unknown_contents(), parts={0: element})


def _overlaid(old: Value, new: Value) -> Value:
    """A struct after an assignment to one of its base classes, whose members are those that `new` lists."""
    if not isinstance(old, Aggregate) or not isinstance(new, Aggregate) or not old.parts:
        return new
    if new.rest and new.rest.is_uninitialized:
        return replace(old, parts=old.parts | new.parts)
    return replace(unknown_contents(), parts=new.parts)


def name_pointee(value: Value, name: str, depth: int) -> None:
    """An allocation or a handle is named after the outermost variable that holds it."""
    for pointer in () if isinstance(value, Aggregate) else iter_pointers(value):
        target = pointer.object
        is_whole = not pointer.path and pointer.position == 0
        if target.maker != "variable" and is_whole and (not target.name or depth < target.depth):
            target.name, target.depth = name, depth
