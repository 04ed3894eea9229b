"""Gives each register, literal, symbol and special register of a function its place in one list."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from inspector.formats.alignment import round_up
from inspector.ir.evaluator.memory import AddressSpace
from inspector.ir.evaluator.trace import NotFollowedError
from inspector.ir.evaluator.values import OPAQUE, Lanes
from inspector.ir.evaluator.warp import Warp
from inspector.ir.operations import Address, Compound, Literal, Opcode, Operand, Parameter, Register, Special, Symbol
from inspector.lift.ptx.literals import literal_bits, parse_integer
from inspector.lift.ptx.opcodes import width_of
from inspector.model.code import PtxVariable

Deferred = Special | Parameter | Callable[[Warp], Lanes]  # known once there is a warp


class Slots:
    """Instructions are decoded as a warp reaches them, so the list grows. A parameter's slot holds its address."""

    def __init__(
        self, variables: Mapping[str, PtxVariable], addresses: AddressSpace, undefined: int, depth: int
    ) -> None:
        self._variables = variables
        self._addresses = addresses
        self._undefined = undefined
        self._depth = depth
        self._places: defaultdict[object, int] = defaultdict(lambda: len(self._places))
        self._frame_size = 0
        self.initial: list[int] = []
        self.deferred: list[tuple[int, Deferred]] = []  # the slots for which `initial` only holds the place

    def of(self, operand: Operand | None, type_name: str = "?") -> int:
        """None is for a result that is thrown away."""
        if isinstance(operand, Register):
            if (place := self._places.get(operand)) is not None:
                return place
            return self.place(operand, self._start_of(operand))
        if operand is None:
            return self.place(None, self._undefined)
        if isinstance(operand, Special | Parameter):
            return self.place(operand.name if isinstance(operand, Special) else operand, operand)
        return self.constant(self._value_of(operand, type_name))

    def sources(self, operands: Sequence[Operand], opcode: Opcode) -> list[int]:
        types = opcode.source_types
        return [self.of(o, types[index] if index < len(types) else opcode.type) for index, o in enumerate(operands)]

    def predicate(self, operand: Operand | None) -> tuple[int, bool]:
        """Its slot, and whether it is negated."""
        if isinstance(operand, Compound):
            return self.of(operand.parts[0], "pred"), True
        return self.of(operand, "pred"), False

    def constant(self, value: int) -> int:
        return self.place(value, value)

    def place(self, key: object, initial: int | Deferred) -> int:
        place = self._places[key]
        if place == len(self.initial):
            self.initial.append(initial if isinstance(initial, int) else OPAQUE)
            if not isinstance(initial, int):
                self.deferred.append((place, initial))
        return place

    def _start_of(self, register: Register) -> int | Parameter:
        if isinstance(register.start, Parameter):
            return self._undefined if register.start.is_result and register.width else register.start
        if not isinstance(register.start, tuple):
            return self._undefined
        offset, self._frame_size = self._frame_size, round_up(self._frame_size + (register.start[1] or 0), 16)
        return self._addresses.region("local", f"parameters {self._depth}").start + offset

    def _value_of(self, operand: Operand, type_name: str) -> int:
        if isinstance(operand, Literal):
            if bits := literal_bits(operand.text, type_name):
                return bits.value
            number = parse_integer(operand.text)
            return OPAQUE if number is None else number % (1 << (width_of(type_name) or 32))
        if isinstance(operand, Address) and isinstance(operand.base, Symbol):
            return self._value_of(operand.base, type_name) + operand.offset
        if not isinstance(operand, Symbol):
            raise NotFollowedError("it has an operand of a form that cuinspect does not evaluate")
        own = operand.declaration
        variable = own if isinstance(own, PtxVariable) else self._variables.get(operand.name)
        if not variable:
            return self._addresses.region("code", operand.name).start
        name = f"{operand.name} {self._depth}" if variable.space == "local" and self._depth else operand.name
        return self._addresses.region(variable.space, name, variable).start
