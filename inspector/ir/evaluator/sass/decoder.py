"""Turns a SASS operation into a step."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial

from inspector.formats.graph import reachable
from inspector.ir.evaluator.collectives import source_lane
from inspector.ir.evaluator.inputs import Policy
from inspector.ir.evaluator.integers import PARTIAL, Compute, integer_rule
from inspector.ir.evaluator.memory import AddressSpace
from inspector.ir.evaluator.program import Program
from inspector.ir.evaluator.sass import transfers
from inspector.ir.evaluator.sass.arithmetic import FLAG, RULES, WORD, Form, comparison, predicate_logic, shift_add
from inspector.ir.evaluator.sass.operands import Sources, read_constant, sign_change
from inspector.ir.evaluator.slots import Slots
from inspector.ir.evaluator.steps import WRITABLE, Choice, applying, guarded
from inspector.ir.evaluator.transfers import sign_extended
from inspector.ir.evaluator.values import OPAQUE, Lanes, in_lane, lanes_of, lanewise, unknown_among, varying
from inspector.ir.evaluator.warp import Step, Warp
from inspector.ir.flow import Block
from inspector.ir.function import Function
from inspector.ir.operations import Compound, Literal, Operand, Operation, Register, iter_registers
from inspector.lift.functions import function_of
from inspector.lift.ptx.opcodes import parse_opcode
from inspector.lift.sass.constants import constant_place, disguised_constant
from inspector.lift.sass.decode import register
from inspector.lift.sass.opcodes import form_of
from inspector.model.code import Label, SassFunction
from inspector.model.program import Kernel

_LOWEST_REGION = 1 << 19
_ANYTHING = varying(OPAQUE)
_STACK_POINTER = register("R", 1)


class SassAddresses(AddressSpace):
    """Machine code gives shared variables their real addresses, which lie below every region."""

    def space_of(self, address: int) -> str | None:
        return "shared" if 0 <= address < _LOWEST_REGION else super().space_of(address)


class SassPrograms:
    def __init__(self, code: SassFunction, kernel: Kernel) -> None:
        self.policy = Policy()
        self.addresses: AddressSpace = SassAddresses()
        self._function, self._kernel = function_of(code), kernel

    def function(self, symbol: str) -> Function:
        return self._function

    def defines(self, symbol: str) -> bool:
        return False

    def parameters(self, symbol: str) -> list[tuple[int, int]]:
        return [(param.offset, param.size) for param in self._kernel.params]

    def get(self, symbol: str, depth: int = 0) -> Program:
        return self._decoder.program

    @cached_property
    def _decoder(self) -> "SassDecoder":
        slots = Slots({}, self.addresses, self.policy.undefined, 0)
        return SassDecoder(self._function, slots, self._kernel.param_base or 0)


class SassDecoder:
    def __init__(self, function: Function, slots: Slots, param_base: int) -> None:
        self.slots, self._function, self._param_base = slots, function, param_base
        self._subroutine_writes: dict[Block, set[Register]] = {}
        self.program = Program(function, self)

    def step(self, operation: Operation) -> Step:
        sources, base = Sources(self.slots, self._param_base), operation.opcode.base
        special = _SPECIAL_CASES.get(base)
        if base in transfers.ACCESSES:
            last = transfers.access(operation, self.slots, sources)
        else:
            last = special(self, operation, sources) if special else self._by_rule(operation, sources)
        step = _in_turn(sources.steps, last) if last else self._opaque(operation)
        if not operation.guard:
            return step
        results = [self.slots.of(written) for written in self.registers_written(operation)]
        return guarded(step, *self._predicate(operation.guard), results)

    def choice(self, operation: Operation, steps: list[Step]) -> Choice:
        """The warp is taken to be together where the code asks: the other way only does the same more slowly."""
        sources, modifiers = Sources(self.slots, self._param_base), operation.opcode.modifiers
        own = [s for s in operation.sources if all(named.width == 1 for named in iter_registers(s))]
        conditions = [sources.of(operand) for operand in (operation.guard, *own) if operand]
        condition = self.slots.constant(0) if "DIV" in modifiers else (conditions or [self.slots.constant(1)])[0]
        if conditions[1:] and "DIV" not in modifiers:
            condition = sources.computed(_LOGIC["AND"], conditions[:2], is_partial=True)
        steps += sources.steps
        return Choice(operation, condition, False, self.slots.constant(OPAQUE if operation.targets[1:] else 0))

    def registers_written(self, operation: Operation) -> Iterable[Register]:
        base, results = operation.opcode.base, list(filter(None, operation.results))
        if entry := self._callee(operation):
            return self._written_from(entry)
        if base == "P2R":
            return results[:1]
        return [*results, *(clobbered for clobbered in operation.clobbers if clobbered is not _STACK_POINTER)]

    def spaces_written(self, operation: Operation) -> Sequence[str]:
        """Only local memory is kept, since that is where registers spill to."""
        return WRITABLE if operation.opcode.base in ("STL", "ST") else ()

    def _predicate(self, operand: Operand) -> tuple[int, bool]:
        if isinstance(operand, Literal):
            return self.slots.constant(1), operand.text.startswith("!")
        return self.slots.predicate(operand)

    def _opaque(self, operation: Operation) -> Step:
        results = [self.slots.of(written) for written in self.registers_written(operation)]
        read = [self.slots.of(source) for source in operation.uses]
        may_agree = operation.role == "pure" and bool(read)

        def step(warp: Warp) -> None:
            registers = warp.registers
            value: Lanes = OPAQUE if may_agree and list not in [type(registers[slot]) for slot in read] else _ANYTHING
            for result in results:
                warp.write(result, value)

        return step

    def _read(self, operation: Operation, sources: Sources, operands: Sequence[Operand] | None = None) -> list[int]:
        widths = form_of(operation.opcode.label).widths or (1,)
        skipped = int(any(written and written.width > 1 for written in operation.results))
        chosen = enumerate(operation.sources if operands is None else operands, start=skipped)
        return [sources.of(operand, widths[min(index, len(widths) - 1)]) for index, operand in chosen]

    def _form(self, operation: Operation) -> Form:
        widths = form_of(operation.opcode.label).widths or (1,)
        has_flags = any(written and written.width == 1 for written in operation.results)
        return Form(frozenset(operation.opcode.modifiers), 32 * widths[0], has_flags)

    def _giving(self, operation: Operation, sources: Sources, function: Compute, read: list[int]) -> Step:
        """Parts the function's one number among the results."""
        words = [self.slots.of(written) for written in operation.results if written and written.width > 1]
        flags = [self.slots.of(written) for written in operation.results if written and written.width == 1]
        if len(words) == 1 and not flags:
            return applying([function], read, words)
        whole = sources.computed(function, read, function in PARTIAL)
        fields = [*((32 * n, WORD) for n in range(len(words))), *((FLAG + n, 1) for n in range(len(flags)))]
        return applying([_field(*field) for field in fields], [whole], words + flags)

    def _by_rule(self, operation: Operation, sources: Sources) -> Step | None:
        if (constant := disguised_constant(operation.instruction)) is not None:
            return self._giving(operation, sources, _SAME, [self.slots.constant(constant)])
        rule = RULES.get(operation.opcode.base)
        function = rule and rule(self._form(operation))
        return function and self._giving(operation, sources, function, self._read(operation, sources))

    def _move(self, operation: Operation, sources: Sources) -> Step | None:
        return self._giving(operation, sources, _SAME, self._read(operation, sources)[:1])

    def _multiply_add(self, operation: Operation, sources: Sources) -> Step | None:
        """`IMAD.MOV` is a move, which keeps an unknown as it is, and is quicker so."""
        if operation.sources[:2] == (Literal("RZ"), Literal("RZ")) and len(operation.results) == 1:
            last = operation.sources[-1]
            if (
                len(operation.sources) == 3
                and not isinstance(last, Compound)
                and "HI" not in operation.opcode.modifiers
            ):
                return self._giving(operation, sources, _SAME, [sources.of(last)])
        return self._by_rule(operation, sources)

    def _shift_add(self, operation: Operation, sources: Sources) -> Step | None:
        first, *rest = operation.sources
        if not (isinstance(first, Compound) and (change := sign_change(first.shape, 32))):
            return self._by_rule(operation, sources)
        read = self._read(operation, sources, [first.parts[0], *rest])
        return self._giving(operation, sources, shift_add(self._form(operation), change), read)

    def _compare(self, operation: Operation, sources: Sources) -> Step | None:
        test, logic = comparison(self._form(operation)), _LOGIC.keys() & set(operation.opcode.modifiers)
        if not test or not logic or not _has_only_first_flag(operation):
            return None
        a, b, other, *low = self._read(operation, sources)
        result = [self.slots.of(operation.results[0])]
        if logic == {"AND"} and other == self.slots.constant(1):
            return applying([test], [a, b, *low], result)
        return applying([_LOGIC[logic.pop()]], [sources.computed(test, [a, b, *low]), other], result)

    def _predicate_logic(self, operation: Operation, sources: Sources) -> Step | None:
        if not _has_only_first_flag(operation) or len(operation.sources) != 5:
            return None
        answer = sources.computed(predicate_logic, self._read(operation, sources), is_partial=True)
        return applying([_SAME], [answer], [self.slots.of(operation.results[0])])

    def _pack_predicates(self, operation: Operation, sources: Sources) -> Step | None:
        if operation.opcode.modifiers or operation.instruction.operands[1] != "PR":
            return None
        rest, mask = operation.sources[-2], int(operation.instruction.operands[-1], 16)
        chosen = [number for number in lanes_of(mask) if number < 7]

        def packed(others: int, *flags: int) -> int:
            return others & ~mask | sum(flag << number for flag, number in zip(flags, chosen, strict=True))

        read = [sources.of(rest), *(self.slots.of(register("P", number)) for number in chosen)]
        return applying([packed], read, [self.slots.of(operation.results[0])])

    def _unpack_predicates(self, operation: Operation, sources: Sources) -> Step | None:
        *_, packed, mask = operation.sources
        if not isinstance(mask, Literal):
            return None
        shift = 8 * int(packed.shape[2:]) if isinstance(packed, Compound) and packed.shape[:2] == ".B" else 0
        source = sources.of(packed.parts[0] if isinstance(packed, Compound) and shift else packed)
        chosen = [number for number in lanes_of(int(mask.text, 16)) if number < 7]
        results = [self.slots.of(register("P", number)) for number in chosen]
        return applying([_field(shift + number, 1) for number in chosen], [source], results)

    def _load_constant(self, operation: Operation, sources: Sources) -> Step | None:
        place, results = constant_place(operation.instruction.operands[-1]), list(filter(None, operation.results))
        if not place:
            return None
        size = min(transfers.access_size(operation), 4)
        index = sources.of(operation.uses[-1]) if place.register else self.slots.constant(0)
        extends = not {"S8", "S16"}.isdisjoint(operation.opcode.modifiers)
        slots = [self.slots.of(written) for written in results]

        def step(warp: Warp) -> None:
            def word(offset: int, index: int) -> int:
                value = in_lane(read_constant(self._param_base, place.bank, offset + index & 0xFFFF, size, warp), 0)
                return sign_extended(8 * size, 32, value) if extends and value >= 0 else value

            at = warp.registers[index]
            for number, slot in enumerate(slots):
                warp.write(slot, lanewise(partial(word, place.offset + 4 * number), [at]))

        return step

    def _to_uniform(self, operation: Operation, sources: Sources) -> Step | None:
        if len(operation.results) != 1 or not operation.results[0] or operation.results[0].width == 1:
            return None
        source, result = sources.of(operation.sources[-1]), self.slots.of(operation.results[0])
        return lambda warp: warp.write(result, in_lane(warp.registers[source], lanes_of(warp.mask)[0]))

    def _shuffle(self, operation: Operation, sources: Sources) -> Step | None:
        if len(operation.results) != 1 or not operation.results[0] or operation.results[0].width == 1:
            return None
        read, result = self._read(operation, sources), self.slots.of(operation.results[0])
        mode = operation.opcode.modifiers[0].lower()

        def step(warp: Warp) -> None:
            value, distance, clamp = (warp.registers[source] for source in read)

            def shuffled(lane: int) -> int:
                choice = in_lane(distance, lane), in_lane(clamp, lane)
                source = source_lane(mode, lane, *choice) if min(choice) >= 0 else lane
                return unknown_among(choice) if min(choice) < 0 else in_lane(value, lane if source is None else source)

            warp.write(result, value if isinstance(value, int) or max(value) < 0 else warp.for_lanes(shuffled))

        return step

    def _call(self, operation: Operation, sources: Sources) -> Step | None:
        entry = self._callee(operation)
        if not entry:
            return None
        return lambda warp: warp.call_within(operation, self.program.indexes[entry])

    def _callee(self, operation: Operation) -> Block | None:
        if operation.opcode.base != "CALL" or operation.targets:
            return None
        return self._subroutines.get(operation.instruction.operands[-1].strip("`()"))

    @cached_property
    def _subroutines(self) -> dict[str, Block]:
        starts = {block.operations[0].position: block for block in self._function.flow.blocks if block.operations}
        found, names = {}, []
        for position, statement in enumerate(self._function.routine.body):
            if isinstance(statement, Label):
                names.append(statement.name)
            else:
                found.update({name: starts[position] for name in names if position in starts})
                names = []
        return found

    def _written_from(self, entry: Block) -> set[Register]:
        if entry not in self._subroutine_writes:
            written = self._subroutine_writes[entry] = set()  # filled in place, for a subroutine that calls itself
            for block in reachable([entry], lambda block: block.successors):
                for operation in block.operations:
                    written.update(list(self.registers_written(operation)))
            written.discard(_STACK_POINTER)
        return self._subroutine_writes[entry]


def _has_only_first_flag(operation: Operation) -> bool:
    return [written and written.name for written in operation.results] == [operation.instruction.operands[0]]


def _field(shift: int, mask: int) -> Compute:
    return lambda whole: whole >> shift & mask


def _in_turn(first: Sequence[Step], last: Step) -> Step:
    def step(warp: Warp) -> Iterator[None] | None:
        for each in first:
            each(warp)
        return last(warp)

    return step if first else last


def _ptx_rule(text: str) -> Compute:
    rule = integer_rule(parse_opcode(text))
    assert rule
    return rule


_SAME = _ptx_rule("mov.b32")
_LOGIC = {name: _ptx_rule(f"{name.lower()}.pred") for name in ("AND", "OR", "XOR")}
_SPECIAL_CASES: dict[str, Callable[[SassDecoder, Operation, Sources], Step | None]] = {
    **dict.fromkeys(("MOV", "S2R", "S2UR", "CS2R", "CS2UR"), SassDecoder._move),
    **dict.fromkeys(("LDC", "LDCU"), SassDecoder._load_constant),
    "IMAD": SassDecoder._multiply_add,
    "LEA": SassDecoder._shift_add,
    "ISETP": SassDecoder._compare,
    "PLOP3": SassDecoder._predicate_logic,
    "P2R": SassDecoder._pack_predicates,
    "R2P": SassDecoder._unpack_predicates,
    "R2UR": SassDecoder._to_uniform,
    "SHFL": SassDecoder._shuffle,
    "CALL": SassDecoder._call,
}
