"""Turns a GIMPLE function into a `HostFunction`."""

import re
from collections.abc import Callable, Iterator

from inspector.formats import gimple
from inspector.formats.gimple import (
    AddressOf,
    Dereference,
    Field,
    GimpleFunction,
    Position,
    Reference,
    Ssa,
    source_name,
)
from inspector.formats.scalars import LONG
from inspector.ir.expr import TRUE, Expr, Op, binary, compare, constant, float_constant, read, resize
from inspector.ir.flow import Block, FlowGraph
from inspector.ir.types import Type
from inspector.lift.host.exceptions import iter_handlers
from inspector.lift.host.operators import COMPARISONS, conversion, operation
from inspector.lift.host.statements import (
    Assign,
    Body,
    Call,
    Clear,
    HostFunction,
    HostRegister,
    Index,
    Operand,
    Phi,
    Place,
    Statement,
    Store,
    Variable,
)
from inspector.lift.host.types import POINTER, Types, plain_type, scalar_of, size_of, variable_of

_UNION_MEMBER = Field("", 0)  # the members of a union share one cell


def lift_host_function(source: GimpleFunction, is_function: Callable[[str], bool], *, catches: bool) -> HostFunction:
    """`catches` says whether to include the function's `catch` blocks."""
    return _Lifter(source, is_function).lift(catches)


def address_of(place: Place) -> Expr:
    return Expr(Op.ADDRESS, 64, attribute=place)


def _user_name(name: str) -> str:
    """Empty for the names that gcc makes up, such as `iftmp.3` and `__for_begin`."""
    return "" if "." in name or name.startswith("__") else name.partition("#")[0]


class _Lifter:
    def __init__(self, source: GimpleFunction, is_function: Callable[[str], bool]) -> None:
        self._source = source
        self._is_function = is_function
        self._types = Types(source)
        self._registers: dict[str, HostRegister] = {}
        self._variables: dict[str, Variable] = {}
        self._blocks = {block.number: Block() for block in source.blocks}
        self._labels = {label: block.number for block in source.blocks for label in block.labels}
        self._exit = Block()
        self._result = self._variables["<retval>"] = Variable("", is_local=True)
        self._returned: HostRegister | None = None

    def lift(self, catches: bool) -> HostFunction:
        blocks = self._source.blocks
        following = [*(block.number for block in blocks[1:]), None]
        bodies = {self._blocks[b.number]: self._body(b, after) for b, after in zip(blocks, following, strict=True)}
        for thrower, handler in iter_handlers(self._source) if catches else ():
            bodies[self._blocks[thrower]].exits.insert(0, (None, self._blocks[handler]))
        # With the later block first, reverse postorder follows the source.
        order = {block: index for index, block in enumerate((*bodies, self._exit))}
        for block, body in bodies.items():
            block.successors = sorted({target for _, target in body.exits}, key=order.__getitem__, reverse=True)
        first = self._blocks[blocks[0].number]
        flow = FlowGraph([first], self._exit)
        bodies |= {flow.blocks[0]: Body([], [], [(TRUE, first)]), self._exit: Body([], [], [])}
        calls = (s for block in flow.blocks for s in bodies[block].statements if isinstance(s, Call))
        for number, call in enumerate(calls):
            call.order = number
        parameters = self._parameters()
        slot = None if any(self._returned is parameter for parameter in parameters) else self._returned
        return HostFunction(self._source.symbol, flow, bodies, parameters, self._result, slot)

    def _parameters(self) -> list[HostRegister | Variable]:
        """A scalar whose address is not taken arrives as an SSA value, which the dump marks with `(D)`."""
        incoming = [register for name, register in self._registers.items() if name.endswith("(D)")]
        named = {variable_of(register.name): register for register in incoming}
        unnamed = [r for r in incoming if not variable_of(r.name) and r is not self._returned]
        unmatched = [name for name in self._source.parameters if not source_name(name) and name not in self._variables]
        found: list[HostRegister | Variable] = []
        for parameter in self._source.parameters:
            register = named.get(source_name(parameter) or "?")
            if [parameter] == unmatched and len(unnamed) == 1:  # as in an implicit copy constructor
                register = unnamed[0]
            found.append(register if register and parameter not in self._variables else self._variable(parameter))
        return found

    def _body(self, block: gimple.BasicBlock, following: int | None) -> Body:
        body = Body([], [], [])
        targets = [self._blocks[number] for number in block.gotos]
        for statement, at in block.statements:
            match statement:
                case gimple.Phi(target, sources):
                    values = {self._blocks[number]: self._operand(value) for number, value in sources.items()}
                    body.phis.append(Phi(self._register(target), values))
                case gimple.Condition(test):
                    body.exits = [(self._operation(test) if test else None, targets[0]), (TRUE, targets[1])]
                case gimple.Switch():
                    body.exits = list(self._iter_cases(statement))
                case gimple.Return(value):
                    body.statements += self._iter_return(value, at)
                    body.exits = [(TRUE, self._exit)]
                case _:
                    body.statements += self._iter_statements(statement, at)
        if not body.exits and targets:
            body.exits = [(TRUE, targets[0])]
        elif not body.exits and following in block.successors:
            body.exits = [(TRUE, self._blocks[following])]
        return body

    def _iter_return(self, value: gimple.Operand | None, at: Position | None) -> Iterator[Statement]:
        if isinstance(value, Ssa) and value.name.endswith("(D)"):
            self._returned = self._register(value)
        if value is not None:
            yield Store(Place(self._result), self._operand(value), at)

    def _iter_cases(self, switch: gimple.Switch) -> Iterator[tuple[Expr | None, Block]]:
        index = self._operand(switch.index)
        for low, high, label in switch.cases:
            test = None
            if isinstance(index, Expr):
                within = compare(Op.LE, binary(Op.SUB, index, low), high - low)
                test = compare(Op.EQ, index, low) if low == high else within
            yield test, self._blocks[self._labels[label]]
        yield TRUE, self._blocks[self._labels[switch.default]]

    def _iter_statements(
        self, statement: gimple.Assign | gimple.Call | gimple.Unparsed, at: Position | None
    ) -> Iterator[Statement]:
        match statement:
            case gimple.Call(target, callee, arguments):
                result = self._register(target) if isinstance(target, Ssa) else self._place(target)
                named = isinstance(callee, Reference) and self._place(callee)
                pointer = address_of(named) if named else self._operand(callee)
                function = pointer if isinstance(pointer, Expr) else constant(0, 64)
                yield Call(result, function, tuple(map(self._operand, arguments)), at, 0)
            case gimple.Assign(Ssa() as target, operator, operands):
                value = self._operand(operands[0]) if operator == "copy" else self._operation(statement)
                register = self._register(target)
                yield Assign(register, self._sized(value, register), at)
            case gimple.Assign(target, operator, operands) if place := self._place(target):
                value = self._operand(operands[0]) if operator == "copy" else None
                yield Clear(place) if operator == "zero" else Store(place, value, at)
            case gimple.Unparsed(mentioned):
                yield from (Store(place, None, at) for place in map(self._place, mentioned) if place)

    def _sized(self, value: Operand | None, register: HostRegister) -> Operand | None:
        """In `p = &a.m[i]`, the type of `p` reveals the size of an element."""
        if isinstance(value, Expr) and isinstance(place := value.attribute, Place) and place.steps:
            *steps, last = place.steps
            is_only_index = isinstance(last, Index) and not (steps and isinstance(steps[-1], Index))
            if isinstance(last, Index) and is_only_index and not last.stride:
                stride = size_of(register.type_name.removesuffix("*").removesuffix("&").strip())
                return address_of(Place(place.base, (*steps, Index(last.value, stride))))
        return value

    def _operation(self, statement: gimple.Assign) -> Expr | None:
        target = self._register(statement.target) if isinstance(statement.target, Ssa) else None
        registers = [self._register(operand) for operand in statement.operands if isinstance(operand, Ssa)]
        if statement.operator == "cast":
            source = registers[0].type if registers else Type.U64
            value = self._typed(statement.operands[0], source)
            return conversion(value, source, target.type) if value and target and target.is_typed else None
        is_comparison = statement.operator in COMPARISONS
        leader = registers[0] if registers and (is_comparison or statement.operator == "ABSU") else target
        operand_type = leader.type if leader else Type.S64
        operands = [self._typed(operand, operand_type) for operand in statement.operands]
        if not operands or None in operands:
            return None
        value = operation(statement.operator, list(filter(None, operands)), operand_type)
        return resize(value, target.width) if value and target else value

    def _typed(self, operand: gimple.Operand, wanted: Type) -> Expr | None:
        value = self._operand(operand)
        if isinstance(value, float):
            return float_constant(value, wanted) if wanted.is_float else None
        if isinstance(operand, int):
            return constant(operand, wanted.bits)
        return resize(value, wanted.bits) if isinstance(value, Expr) else None

    def _operand(self, operand: gimple.Operand) -> Operand | None:
        match operand:
            case int():
                return constant(operand, 64)
            case float():
                return operand
            case Ssa():
                return read(self._register(operand))
            case AddressOf(reference):
                place = self._place(reference)
                return place and address_of(Place(place.base, place.steps))
        place = self._place(operand)
        if (
            place
            and isinstance(place.base, Variable)
            and self._is_function(place.base.name)
            and not place.base.is_local
        ):
            return address_of(place)
        return place

    def _register(self, value: Ssa) -> HostRegister:
        if value.name not in self._registers:
            scalar = self._types.scalar(value.name)
            kind = (scalar or LONG).type
            self._registers[value.name] = HostRegister(
                value.name,
                kind.bits,
                type=kind,
                type_name=plain_type(self._types.text(value.name) or ""),
                is_pointer=scalar == POINTER,
                is_typed=scalar is not None,
                variable=_user_name(variable_of(value.name)),
            )
        return self._registers[value.name]

    def _variable(self, name: str) -> Variable:
        if name not in self._variables:
            if declared := self._types.declaration(name):
                size = size_of(declared.type, declared.lengths)
                is_pointer = scalar_of(declared.type) == POINTER and not declared.lengths
                self._variables[name] = Variable(_user_name(source_name(name)), True, size, is_pointer)
            else:
                self._variables[name] = Variable(source_name(name), is_local=False)
        return self._variables[name]

    def _place(self, reference: gimple.Operand | None) -> Place | None:
        if not isinstance(reference, Reference):
            return None
        base: Variable | Expr
        accessed, is_raw = self._accessed_type(reference.base), False
        if isinstance(reference.base, Dereference):
            pointer = self._operand(reference.base.pointer)
            base = pointer if isinstance(pointer, Expr) else constant(0, 64)
            base = binary(Op.ADD, base, reference.base.offset) if reference.base.offset else base
            is_raw = reference.base.type is not None and reference.base.type.endswith("]")
        else:
            base = self._variable(reference.base)
        steps: list[Field | Index] = []
        for step in reference.steps:
            if not isinstance(step, Field):
                accessed = re.sub(r"\[[^]]*\]", "", accessed, count=1) if "[" in accessed else ""
                steps.append(Index(self._index(step), size_of(accessed) if accessed else None))
                continue
            if accessed.startswith("union "):
                steps.append(_UNION_MEMBER)
            elif step.name:  # a base class adds no step, because a cast back to the derived class leaves no trace
                steps.append(step)
            accessed = ""
        last = reference.steps[-1] if reference.steps else None
        return Place(base, tuple(steps), is_partial=not last.name if isinstance(last, Field) else is_raw and not last)

    def _accessed_type(self, base: str | Dereference) -> str:
        """The type of what a reference starts with, with its array bounds. Empty if it is not known."""
        if isinstance(base, str):
            declared = self._types.declaration(base)
            return plain_type(declared.type) + "".join(f"[{n}]" for n in declared.lengths) if declared else ""
        if base.type is None and isinstance(base.pointer, Ssa):
            return self._register(base.pointer).type_name[:-1].strip()
        return plain_type(base.type or "")

    def _index(self, step: gimple.Operand) -> Expr:
        if isinstance(step, Ssa):
            register = self._register(step)
            return resize(read(register), 64, register.type.is_signed)
        return constant(step if isinstance(step, int) else 0, 64)
