"""A PTX function's statements as operations."""

import re
from collections.abc import Iterator

from inspector.ir.operations import (
    SINK,
    Address,
    Code,
    Compound,
    Literal,
    Opcode,
    Operand,
    Operation,
    Parameter,
    Place,
    Register,
    Special,
    Symbol,
    UnreadableError,
    iter_leaves,
    iter_registers,
)
from inspector.lift.ptx.integers import CARRY
from inspector.lift.ptx.opcodes import parse_opcode
from inspector.lift.ptx.scope import Scope, register_width
from inspector.model.code import Directive, Instruction, Label, PtxFunction, PtxVariable

HINT = re.compile(r'\.pragma\s*"(?:nounroll|frequency \d+)"\s*;')  # no thread can tell whether it was followed
ERA = Register("era", 0)  # it changes at each operation that not even arithmetic may cross

_NAMED_DIRECTIVE = re.compile(r"([%$\w]+)\s*:\s*\.(callprototype|calltargets|branchtargets)\b(.*);")
_TIMER = re.compile(r"%(?:clock|globaltimer|pm\d)")
_PLAIN_PARAMETER_ACCESS = {"param", "param::entry", "param::func", "v2", "v4"}
# These fill their registers in the background, and those wait for that to end.
_ASYNCHRONOUS = ("wgmma.mma_async", "tcgen05.ld")
_WAITS = ("wgmma.wait_group", "tcgen05.wait::ld")


def decode_ptx(function: PtxFunction) -> Code:
    return _Decoder(function).decode()


class _Decoder:
    def __init__(self, function: PtxFunction) -> None:
        self._function = function
        self._scope = Scope()
        self._pragmas: tuple[str, ...] = ()
        self._unread: str | None = None

    def decode(self) -> Code:
        self._declare_parameters()
        returns = (self._scope.operand(value.name) for value in self._function.returns)
        returned = tuple(register for value in returns for register in iter_registers(value))
        operations = list(self._iter_operations())
        _link_waits(operations)
        _add_ordering_edges(operations)
        return Code(operations, returned=returned, unread=self._unread)

    def _declare_parameters(self) -> None:
        function = self._function
        if function.kind == "entry":
            addressed = {parameter.name for parameter in function.parameters}
        else:
            takers = (i for i in function.instructions if i.opcode.startswith(("mov", "cvta")) and i.operands)
            addressed = {instruction.operands[-1].partition("+")[0].strip() for instruction in takers}
        for is_result, group in ((False, function.parameters), (True, function.returns)):
            for index, variable in enumerate(group):
                name, parameter = variable.name, Parameter(index, is_result)
                try:
                    width = register_width(variable.declaration + ";") if variable.space == "reg" else 0
                except UnreadableError as error:
                    width, self._unread = 0, str(error)
                in_memory = name in addressed and not width
                self._scope.declare(name, parameter if in_memory else Register(name, width, parameter))

    def _labels_by_scope(self) -> dict[int, dict[str, Operand]]:
        """A label is in force throughout its scope, which is known by the position of its `{`."""
        labels: dict[int, dict[str, Operand]] = {-1: {}}
        opened = [-1]
        for position, statement in enumerate(self._function.body):
            if isinstance(statement, Label):
                if statement.name in labels[opened[-1]]:
                    self._unread = f"two labels named {statement.name}"
                labels[opened[-1]][statement.name] = Place((position,))
            elif isinstance(statement, Directive) and statement.text == "{":
                opened.append(position)
                labels[position] = {}
            elif isinstance(statement, Directive) and statement.text == "}":
                opened.pop()
        return labels

    def _iter_operations(self) -> Iterator[Operation]:
        labels = self._labels_by_scope()
        self._enter(labels[-1])
        for position, statement in enumerate(self._function.body):
            try:
                if isinstance(statement, Instruction):
                    yield self._operation(position, statement)
                elif isinstance(statement, PtxVariable):
                    self._scope.declare(statement.name, _declared(statement))
                elif isinstance(statement, Directive) and statement.text == "{":
                    self._enter(labels[position])
                elif isinstance(statement, Directive):
                    self._directive(statement.text)
            except (UnreadableError, RecursionError) as error:
                reason = str(error) if isinstance(error, UnreadableError) else "an operand nested too deeply"
                self._unread = self._unread or reason
                if isinstance(statement, Instruction):
                    yield self._opaque(position, statement)

    def _enter(self, labels: dict[str, Operand]) -> None:
        self._scope = Scope(self._scope)
        self._scope.names.update(labels)

    def _directive(self, text: str) -> None:
        if text == "}":
            self._scope = self._scope.outer or self._scope
        elif text.startswith(".reg"):
            self._scope.declare_registers(text)
        elif text.startswith(".pragma"):
            if not HINT.fullmatch(text):
                self._pragmas += (text,)
        elif named := _NAMED_DIRECTIVE.fullmatch(text):
            name, kind, rest = named.groups()
            if kind == "callprototype":
                self._scope.declare(name, Symbol(name, rest))
                return
            listed = tuple(self._scope.operand(item.strip()) for item in rest.split(","))
            self._scope.declare(name, Place(_positions(listed)) if kind == "branchtargets" else Compound("(", listed))
        else:
            raise UnreadableError(text)

    def _operation(self, position: int, instruction: Instruction) -> Operation:
        opcode = parse_opcode(instruction.opcode)
        operands = tuple(map(self._scope.operand, instruction.operands))
        guard = self._scope.operand(instruction.guard) if instruction.guard else None
        operation = Operation(position, instruction, opcode, opcode.role, guard, operands)
        if opcode.role == "unknown" or _has_second_result(opcode, operands):
            _make_unknown(operation)
        elif opcode.base == "ret" or (opcode.base == "exit" and self._function.kind == "entry"):
            operation.role, operation.targets = "branch", (len(self._function.body),)
        elif opcode.role == "branch":
            operation.sources, operation.targets = operands[:-1], _positions(operands[-1:])
        elif operands:
            self._find_results(operation)
        if not guard and (operation.targets or opcode.base in ("trap", "exit")):
            operation.falls_through = False
        operation.pragmas, self._pragmas = self._pragmas, ()
        return operation

    def _opaque(self, position: int, instruction: Instruction) -> Operation:
        named = tuple(self._scope.registers_in(" ".join((instruction.guard or "", *instruction.operands))))
        operation = Operation(position, instruction, parse_opcode(instruction.opcode), "unknown", None, named)
        _make_unknown(operation)
        return operation

    def _find_results(self, operation: Operation) -> None:
        opcode, first = operation.opcode, operation.sources[0]
        returns_values = opcode.base == "call" and isinstance(first, Compound)
        if opcode.has_result or returns_values:
            operation.sources = operation.sources[1:]
            if isinstance(first, Register):
                operation.results = (first,)
            else:
                operation.results, operation.detail = tuple(_iter_results(first)), _shape(first)
        elif opcode.base == "wgmma" and opcode.label.startswith(_ASYNCHRONOUS):  # the accumulators are read too
            operation.results = tuple(_iter_results(first))
        if opcode.base in ("addc", "subc", "madc"):
            operation.implicit = (CARRY,)
        if opcode.base == "call" or "cc" in opcode.modifiers:
            operation.clobbers = (CARRY,)
        if opcode.space == "param" and opcode.base in ("ld", "st"):
            self._find_slot(operation)
        elif opcode.base in ("mov", "cvt"):  # no other can read a special register
            specials = [leaf for s in operation.sources for leaf in iter_leaves(s) if isinstance(leaf, Special)]
            if not all(special.is_fixed for special in specials):
                operation.role = "effect"
            if any(_TIMER.match(special.name) for special in specials):
                operation.clobbers = (ERA,)

    def _find_slot(self, operation: Operation) -> None:
        opcode, address = operation.opcode, operation.sources[0] if operation.sources else None
        if not isinstance(address, Address) or not _PLAIN_PARAMETER_ACCESS.issuperset(opcode.modifiers):
            return
        if isinstance(address.base, Register) and not address.base.width:
            if "param::entry" not in opcode.modifiers:
                operation.role, operation.slot = "pure", address.base
            operation.results = operation.results or (address.base,)
        elif opcode.base == "ld" and self._function.kind == "entry" and "param::func" not in opcode.modifiers:
            operation.role = "pure"  # nothing can write a kernel's parameters


def _declared(variable: PtxVariable) -> Operand:
    if variable.space == "param":
        return Register(variable.name, 0, ("parameter", variable.size, variable.align))
    return Symbol(variable.name, variable)


def _make_unknown(operation: Operation) -> None:
    """It may read and write any register that it names, so it matters which are one and the same."""
    named = [r for operand in operation.sources if not isinstance(operand, Address) for r in iter_registers(operand)]
    operation.role, operation.results, operation.detail = "unknown", tuple(named), tuple(map(named.index, named))
    operation.implicit, operation.clobbers = (CARRY,), (CARRY, ERA)


def _link_waits(operations: list[Operation]) -> None:
    filled = (o for o in operations if o.opcode.label.startswith(_ASYNCHRONOUS))
    if pending := tuple(dict.fromkeys(register for operation in filled for register in operation.results if register)):
        for operation in operations:
            if operation.opcode.label.startswith(_WAITS):
                operation.implicit = operation.clobbers = pending


def _add_ordering_edges(operations: list[Operation]) -> None:
    """Clock reads and unknown opcodes are scheduling barriers, even for arithmetic."""
    if any(ERA in operation.clobbers for operation in operations):
        for operation in operations:
            if operation.role == "pure" and operation.opcode.base != "mov":
                operation.implicit += (ERA,)


def _has_second_result(opcode: Opcode, operands: tuple[Operand, ...]) -> bool:
    """Some forms of these write more than their first operand, as `tcgen05.ld.red` does."""
    return (
        opcode.has_result
        and opcode.base in ("mbarrier", "tcgen05")
        and any(isinstance(operand, Address) for operand in operands[2:])
    )


def _positions(operands: tuple[Operand, ...]) -> tuple[int, ...]:
    places = [operand for operand in operands if isinstance(operand, Place)]
    if not places or len(places) != len(operands):
        raise UnreadableError("a branch to something that is no label")
    return tuple(position for place in places for position in place.positions)


def _iter_results(operand: Operand) -> Iterator[Register | None]:
    if isinstance(operand, Compound):
        for part in operand.parts:
            yield from _iter_results(part)
    elif isinstance(operand, Register):
        yield operand
    elif operand is SINK:
        yield None
    else:
        raise UnreadableError(f"a result in {operand.text if isinstance(operand, Literal) else 'no register'}")


def _shape(operand: Operand) -> object:
    """`{%r1}` is `%r1`."""
    if not isinstance(operand, Compound) or (operand.shape == "{" and len(operand.parts) == 1):
        return None
    return operand.shape, *map(_shape, operand.parts)
