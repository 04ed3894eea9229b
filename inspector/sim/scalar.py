"""The scalar path: a hot loop of a single thread runs as generated Python, where NumPy's overhead would dominate."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from inspector.ir.arithmetic.lanes import DTYPES
from inspector.ir.arithmetic.scalar import SCALAR_NAMESPACE, scalar_source
from inspector.ir.effects import Jump, Load, Semantics, Store
from inspector.ir.expr import Expr, Op
from inspector.ir.flow import Block
from inspector.ir.loops import Loop
from inspector.ir.operations import Operation, Register
from inspector.sim.events import Access, Doubt
from inspector.sim.execution import Executor
from inspector.sim.expressions import compile_expression
from inspector.sim.groups import Group
from inspector.sim.memory import WINDOWS, Region, window_at
from inspector.sim.program import Program
from inspector.sim.storage import Bytes
from inspector.sim.values import Tainted, Value

_BLOCKS_PER_RUN = 1 << 15  # then the observers are told, and the budget is checked
_WORK_PER_OPERATION = 0.3
_VARYING = (Op.REGISTER, Op.RESULT, Op.OPAQUE)
_ENVIRONMENT = (Op.SPECIAL, Op.ADDRESS, Op.READ, Op.IS_IN_SPACE)


class _NotScalarError(Exception):
    """The loop needs something that only the general path can do."""


class _Site:
    """One load or store. It remembers the region that it last used, and logs its offsets for the observers."""

    def __init__(self, group: Group, operation: Operation, effect: Load | Store) -> None:
        self._group, self._operation, self._effect = group, operation, effect
        self.width, self.count = _shape(effect)
        self.size = self.width * self.count // 8
        self._region: Region | None = None
        self.log: list[int] = []  # each access's offset, followed by the elements that it stores

    def locate(self, address: int) -> tuple[Any, ...] | None:
        """What the generated code needs to access the region of this address; None if it cannot."""
        self.flush()
        batch, space = self._group.batch, self._effect.space
        space, window = window_at(address) if space == "generic" else (space, 0)
        region = self._region = batch.state.spaces[space].find(address - window)
        if region is None or not isinstance(storage := batch.storage(region), Bytes) or region.size is None:
            return None
        start = window + region.start
        if not 0 <= address - start <= region.size - self.size or address % self.size or start % self.size:
            return None
        first, next_row = batch.byte_positions(region, self._group.threads.repeat(2), np.array([0, 16])).tolist()
        return start, region.size - self.size, first, next_row - first - 16, *storage.memory_views(self.width)

    def flush(self) -> None:
        if not self.log or not self._region:
            return
        group, effect, is_store = self._group, self._effect, isinstance(self._effect, Store)
        columns = np.array(self.log, np.uint64).reshape(-1, 1 + self.count * is_store).T
        self.log.clear()
        group.batch.state.stores += is_store
        access = Access(
            operation=self._operation,
            callers=group.frame.callers,
            layout=group.batch.layout,
            threads=group.threads.repeat(columns.shape[1]),
            doubt=Doubt.NONE,
            doubt_taint=0,
            effect=effect,
            kind="store" if is_store else "load",
            space=self._region.space,
            region=self._region,
            offsets=columns[0].astype(np.intp),
            size=self.size,
            order=effect.order,
            scope=effect.scope,
            values=tuple(columns[1:].astype(DTYPES[self.width])),
        )
        group.batch.observer.on_access(access)


def _shape(effect: Load | Store) -> tuple[int, int]:
    return (effect.bits, effect.count) if isinstance(effect, Load) else (effect.values[0].bits, len(effect.values))


class _CompiledLoop(NamedTuple):
    run: Callable[..., tuple[int, list[int | None]]]
    registers: list[Register]
    inputs: set[Register]  # those that may be read before they are written
    constants: list[Callable[[Group], Value]]
    sites: list[tuple[Operation, Load | Store]]
    blocks: list[Block]


class _Generator:
    """Writes one function for a loop. It returns the position at which the general path must take over."""

    def __init__(self, program: Program, loop: Loop) -> None:
        self._program, self._loop = program, loop
        self._registers: dict[Register, str] = {}
        self._inputs: set[Register] = set()
        self._constants: dict[Expr, str] = {}
        self._sites: list[tuple[Operation, Load | Store]] = []

    def generate(self) -> _CompiledLoop:
        program = self._program
        blocks = sorted(self._loop.iter_blocks(), key=program.start_of)
        body = [line for number, block in enumerate(blocks) for line in self._iter_block(number, block)]
        registers = f"[{', '.join(self._registers.values())}]"
        lines = [
            "def run(registers, constants, sites, counts):",
            f" {registers} = registers",
            f" [{', '.join(self._constants.values())}] = constants",
            *(f" last{n} = start{n} = -1; log{n} = sites[{n}].log" for n in range(len(self._sites))),
            f" at = {program.start_of(self._loop.header)}",
            f" for _ in range({_BLOCKS_PER_RUN}):",
            *(f"  {line}" for line in body),
            f"  if not {program.start_of(self._loop.header)} <= at <= {program.start_of(self._loop)}: break",
            f" return at, {registers}",
        ]
        namespace = dict(SCALAR_NAMESPACE)
        exec("\n".join(lines), namespace)  # the text holds only numbers and generated names, nothing of the input
        constants = [compile_expression(constant) for constant in self._constants]
        return _CompiledLoop(namespace["run"], list(self._registers), self._inputs, constants, self._sites, blocks)

    def _iter_block(self, number: int, block: Block) -> Iterator[str]:
        start, function = self._program.start_of(block), self._program.function
        yield f"if at == {start}:"
        yield f" at = {self._target(block, -1)}"
        for position, operation in enumerate(block.operations, start):
            semantics = function.semantics(operation)
            lines = list(self._iter_operation(block, position, operation, semantics))
            if semantics.guard and lines:
                lines = [f"if {self._source(semantics.guard)}:", *(f" {line}" for line in lines)]
            yield from (f" {line}" for line in lines)
        yield f" counts[{number}] += 1"

    def _target(self, block: Block, way: int) -> int:
        if not block.successors:
            raise _NotScalarError
        position = self._program.target(block, way)
        inner = self._program.loop_ends.get(position)
        is_own = inner and self._program.contains(self._loop, position)
        return self._program.start_of(inner.header) if inner and is_own else position

    def _iter_operation(self, block: Block, position: int, operation: Operation, semantics: Semantics) -> Iterator[str]:
        effect = semantics.effect
        if isinstance(effect, Jump) and not effect.index:
            yield f"at = {self._target(block, 0)}"
        elif isinstance(effect, Load | Store):
            yield from self._iter_access(position, operation, effect)
        elif effect:
            raise _NotScalarError
        if semantics.assignments:
            values = ", ".join(self._source(value) for _, value in semantics.assignments)
            yield f"{', '.join(self._name(register) for register, _ in semantics.assignments)} = {values}"

    def _iter_access(self, position: int, operation: Operation, effect: Load | Store) -> Iterator[str]:
        """Anything unusual, such as a fault or an uninitialized value, is left to the general path."""
        n, (width, count) = len(self._sites), _shape(effect)
        size, give_up = width * count // 8, f"at = {position}; break"
        if size > 16:
            raise _NotScalarError
        self._sites.append((operation, effect))
        yield f"offset = {self._source(effect.address)} - start{n}"
        yield f"if not 0 <= offset <= last{n} or offset & {size - 1}:"
        yield f" offset += start{n}; found = sites[{n}].locate(offset)"
        yield f" if not found: {give_up}"
        yield f" start{n}, last{n}, first{n}, gap{n}, data{n}, shadow{n}, known{n} = found; offset -= start{n}"
        yield f"element = (first{n} + offset + (offset >> 4) * gap{n}) // {width // 8}"
        elements = [f"[element + {index}]" if index else "[element]" for index in range(count)]
        if isinstance(effect, Load):
            is_tainted = " or ".join(f"shadow{n}{element} != known{n}" for element in elements)
            yield f"if shadow{n} and ({is_tainted}): {give_up}"
            yield from (f"result{index} = data{n}{element}" for index, element in enumerate(elements))
            yield f"log{n}.append(offset)"
            return
        yield f"log{n}.append(offset)"
        for element, value in zip(elements, effect.values, strict=True):
            yield f"data{n}{element} = value = {self._source(value)}; log{n}.append(value)"
            yield f"if shadow{n}: shadow{n}{element} = known{n}"

    def _name(self, register: Register) -> str:
        return self._registers.setdefault(register, f"r{len(self._registers)}")

    def _source(self, node: Expr) -> str:
        if node.op is Op.CONST:
            return str(node.value)
        if node.op is Op.RESULT:
            return f"result{node.index}"
        if node.op is Op.REGISTER:
            register = cast(Register, node.attribute)
            if register in self._program.long_lived:
                self._inputs.add(register)
            return self._name(register)
        if not any(part.op in _VARYING or str(part.attribute).startswith(("clock", "global")) for part in node.walk()):
            return self._constants.setdefault(node, f"c{len(self._constants)}")
        if node.op in (*_VARYING, *_ENVIRONMENT):
            raise _NotScalarError
        operands = [self._source(operand) for operand in node.operands]
        if node.op in (Op.TO_GENERIC, Op.FROM_GENERIC):
            window = next((start for space, start in WINDOWS.items() if space == node.attribute), 0)
            return f"(({operands[0]} + {window if node.op is Op.TO_GENERIC else -window}) % {1 << node.bits})"
        return f"({scalar_source(node, operands)})"


def run_scalar_loop(executor: Executor, group: Group, loop: Loop) -> bool:
    """Runs a single thread from the loop's header, and schedules it where it stops. False if it cannot."""
    program, state = group.frame.program, group.batch.state
    if loop not in program.compiled:
        try:
            program.compiled[loop] = _Generator(program, loop).generate()
        except _NotScalarError:
            program.compiled[loop] = None
    compiled = cast(_CompiledLoop | None, program.compiled[loop])
    if compiled is None or not state.is_concrete:
        return False
    constants = [constant(group) for constant in compiled.constants]
    before = [
        group[r] if r in compiled.inputs and (r in group or r in group.file) else None for r in compiled.registers
    ]
    if any(isinstance(value, Tainted) for value in (*constants, *before)):
        return False
    numbers = [0 if value is None else _number(value) for value in before]
    sites, counts = [_Site(group, *site) for site in compiled.sites], [0] * len(compiled.blocks)
    position, numbers_after = compiled.run(numbers, list(map(_number, constants)), sites, counts)
    for register, number in zip(compiled.registers, numbers_after, strict=True):
        group[register] = np.dtype(DTYPES[register.width]).type(number)
    for site in sites:
        site.flush()
    for block, count in zip(compiled.blocks, counts, strict=True):
        state.outcome.work += count * len(block.operations) * _WORK_PER_OPERATION
        if count and block.operations:
            state.observer.on_execute(group.event(block.operations[0]), block.operations, count)
    executor.schedule(group, position)
    return True


def _number(value: Value) -> int:
    assert not isinstance(value, Tainted)
    return int(value.item())
