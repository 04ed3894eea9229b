"""Turns an operation into a closure that does it for a warp. `_DECODERS` says who decodes which opcode."""

import operator
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, Protocol

from inspector.ir.evaluator import collectives, transfers
from inspector.ir.evaluator.inputs import Policy
from inspector.ir.evaluator.integers import PARTIAL, Compute, carry_rule
from inspector.ir.evaluator.slots import Slots
from inspector.ir.evaluator.trace import Doubt, Effect
from inspector.ir.evaluator.values import OPAQUE, lanewise, signed, varying
from inspector.ir.evaluator.warp import Step, Warp
from inspector.ir.operations import SINK, Address, Compound, Operand, Operation, Register, Special, iter_leaves
from inspector.lift.ptx.integers import CARRY
from inspector.lift.ptx.opcodes import is_signed, width_of
from inspector.lift.ptx.uninterpreted import is_commutative

WRITABLE = ("global", "shared", "local")
_HARMLESS = {"shfl", "vote", "match", "redux", "activemask", "elect", "mov", "cvt", "ld", "nanosleep", "prefetch"}


class Choice(NamedTuple):
    """The slots that a branch goes by."""

    operation: Operation
    condition: int
    is_negated: bool
    target: int  # its index among the branch's targets


class Decoder(Protocol):
    slots: Slots

    def step(self, operation: Operation) -> Step: ...

    def choice(self, operation: Operation, steps: list[Step]) -> Choice:
        """It may add to the steps that come before the branch."""

    def registers_written(self, operation: Operation) -> Iterable[Register]: ...

    def spaces_written(self, operation: Operation) -> Sequence[str]: ...


class PtxDecoder:
    def __init__(self, slots: Slots, policy: Policy) -> None:
        self.slots, self._policy = slots, policy

    def step(self, operation: Operation) -> Step:
        decoder = _DECODERS.get(operation.opcode.base) if operation.role != "unknown" else None
        step = decoder and decoder(operation, self.slots)
        if not step and operation.role == "pure":
            step = _computed(operation, self.slots, self._policy)
        step = step or _opaque(operation, self.slots, self._policy)
        if not operation.guard:
            return step
        results = [self.slots.of(register) for register in self.registers_written(operation)]
        return guarded(step, *self.slots.predicate(operation.guard), results)

    def choice(self, operation: Operation, steps: list[Step]) -> Choice:
        slots = self.slots
        condition, is_negated = slots.predicate(operation.guard) if operation.guard else (slots.constant(1), False)
        target = slots.of(operation.sources[0], "u32") if operation.sources else slots.constant(0)
        return Choice(operation, condition, is_negated, target)

    def registers_written(self, operation: Operation) -> Iterable[Register]:
        return (register for register in operation.results + operation.clobbers if register and register.width)

    def spaces_written(self, operation: Operation) -> Sequence[str]:
        return spaces_written(operation)


def spaces_written(operation: Operation) -> Sequence[str]:
    opcode = operation.opcode
    if opcode.base == "st" and opcode.space:
        return ("local" if opcode.space == "param" else opcode.space,)
    if operation.role in ("pure", "load", "branch") or opcode.base in _HARMLESS:
        return ()
    return WRITABLE if operation.role == "unknown" or opcode.base in ("st", "call") else ("global", "shared")


def guarded(step: Step, guard: int, is_negated: bool, results: Sequence[int]) -> Step:
    def where_guard_holds(warp: Warp) -> Iterator[None]:
        mask, doubt, condition = warp.mask, (warp.doubt, warp.cause), warp.registers[guard]
        passing, unknown, reason = warp.test(condition, is_negated)
        if passing | unknown:
            warp.mask = passing | unknown
            if unknown:
                warp.add_doubt(Doubt.WHETHER if isinstance(condition, int) else Doubt.WHICH, reason)
            yield from step(warp) or ()
            if unknown:
                warp.mask = unknown
                for result in results:
                    warp.write(result, varying(reason))
            warp.mask, (warp.doubt, warp.cause) = mask, doubt

    return where_guard_holds


def _computed(operation: Operation, slots: Slots, policy: Policy) -> Step | None:
    """A pure instruction that has a rule."""
    opcode, operands, results = operation.opcode, operation.sources, operation.results
    function = policy.rule(opcode)
    if not function or not results or not operands:
        return None
    functions = [function]
    if opcode.base == "mov" and isinstance(operands[0], Compound):
        operands = operands[0].parts
        functions = [_packer(opcode.bits // len(operands))]
    elif opcode.base == "mov" and len(results) > 1:
        functions = [_unpacker(opcode.bits // len(results), index) for index in range(len(results))]
    elif opcode.base == "setp" and len(results) == len(operands) == 2:
        functions.append(lambda a, b: function(a, b) ^ 1)
    elif opcode.base == "cvt" and is_signed(opcode.types[0]) and results[0]:
        functions = [_extended(function, width_of(opcode.types[0]) or 0, results[0].width)]
    elif "cc" in opcode.modifiers:
        functions, results = [function, carry_rule(opcode)], (*results, CARRY)
    if CARRY in operation.implicit:
        operands = (*operands, CARRY)
    if isinstance(last := operands[-1], Compound) and last.shape == "!":
        operands, functions = (*operands[:-1], last.parts[0]), [lambda *row: function(*row[:-1], row[-1] ^ 1)]
    if isinstance(last, Address):  # a parameter's address, with an offset
        operands, functions = (last.base,), [lambda base: base + last.offset]
    if len(functions) != len(results) or opcode.lanes > 1 or any(isinstance(o, Compound) for o in operands):
        return None
    return applying(functions, slots.sources(operands, opcode), [slots.of(result) for result in results])


def _packer(bits: int) -> Compute:
    return lambda *parts: sum((part & (1 << bits) - 1) << bits * index for index, part in enumerate(parts))


def _unpacker(bits: int, index: int) -> Compute:
    return lambda whole: whole >> bits * index & (1 << bits) - 1


def _extended(function: Compute, bits: int, width: int) -> Compute:
    """A register may be wider than the type that is written to it."""
    return function if not 0 < bits < width else lambda *row: signed(function(*row), bits) & (1 << width) - 1


def applying(functions: Sequence[Compute], sources: Sequence[int], results: Sequence[int]) -> Step:
    def several(warp: Warp) -> None:
        operands = [warp.registers[source] for source in sources]
        for function, result in zip(functions, results, strict=True):
            warp.write(result, lanewise(function, operands))

    if len(results) != 1:
        return several
    function, result, is_partial = functions[0], results[0], functions[0] in PARTIAL

    def one(warp: Warp) -> None:
        registers = warp.registers
        value = lanewise(function, [registers[source] for source in sources], is_partial)
        if warp.mask == warp.alive:
            registers[result] = value
        else:
            warp.write(result, value)

    if len(sources) not in (2, 3):
        return one
    first, second, last = sources[0], sources[1], sources[-1]
    has_three = len(sources) == 3

    def uniform(warp: Warp) -> None:
        """A short cut for known numbers, which is all that a single thread has."""
        registers = warp.registers
        a, b, c = registers[first], registers[second], registers[last]
        if type(a) is int and type(b) is int and type(c) is int and a | b | c >= 0 and warp.mask == warp.alive:
            registers[result] = function(a, b, c) if has_three else function(a, b)
        else:
            one(warp)

    return uniform


def _opaque(operation: Operation, slots: Slots, policy: Policy) -> Step:
    """An instruction that has no rule."""
    opcode = operation.opcode
    leaves = [(leaf, operand) for operand in operation.sources for leaf in _iter_values(operand)]
    sources = slots.sources([leaf for leaf, _ in leaves], opcode)
    offsets = [operand.offset if isinstance(operand, Address) else 0 for _, operand in leaves]
    written = [register for register in operation.results if register and register.width]
    results = [slots.of(register) for register in written]
    spaces = spaces_written(operation)

    anything, first = varying(OPAQUE), sources[0] if sources else slots.constant(0)
    may_agree = operation.role == "pure"

    def unknown(warp: Warp) -> None:
        registers = warp.registers
        is_uniform = may_agree and type(registers[first]) is int and all(type(registers[s]) is int for s in sources)
        for result in results:
            warp.write(result, OPAQUE if is_uniform else anything)

    compute: Step = unknown
    if policy.hashes:
        policy.note_hashed(operation)
        compute = _hashing(operation, sources, offsets, written, results)
    if not spaces:
        return compute

    def effect(warp: Warp) -> None:
        values = zip((warp.registers[source] for source in sources), offsets, strict=True)
        warp.record(Effect, operation, tuple(lanewise(by.__add__, [v]) if by else v for v, by in values))
        warp.block.forget(spaces)
        compute(warp)

    return effect


def _iter_values(operand: Operand) -> Iterator[Operand]:
    return (leaf for leaf in iter_leaves(operand) if leaf is not SINK)


def _hashing(
    operation: Operation, sources: list[int], offsets: list[int], written: list[Register], results: list[int]
) -> Step:
    opcode = operation.opcode
    specials = [operand.name for operand in operation.sources if isinstance(operand, Special)]
    tag, unordered = zlib.crc32(f"{opcode.label} {specials}".encode()), len(sources) > 1 and is_commutative(opcode)
    is_float = any(name.startswith(("f", "bf", "tf")) for name in opcode.types[:1])

    def whole(*row: int) -> int:
        values = list(map(operator.add, row, offsets))
        return abs(hash((tag, *sorted(values[:2]), *values[2:]) if unordered else (tag, *values)))

    def part(index: int, width: int, seed: int) -> int:
        bits = hash((seed, index)) >> 8 & (1 << width) - 1
        # A float stays modest, since an infinity or a NaN would swallow whatever it meets.
        return bits & ~(1 << width - 2) | 0x3F << width - 8 if is_float and width >= 16 else bits

    def step(warp: Warp) -> None:
        seed = lanewise(whole, [warp.registers[source] for source in sources])
        for index, (register, result) in enumerate(zip(written, results, strict=True)):
            warp.write(result, lanewise(partial(part, index, register.width), [seed]))

    return step


_DECODERS: dict[str, Callable[[Operation, Slots], Step | None]] = {
    **dict.fromkeys(("ld", "ldu"), transfers.load),
    "st": transfers.store,
    **dict.fromkeys(("atom", "red"), transfers.atomic),
    "cp": transfers.copy,
    "ldmatrix": transfers.load_matrix,
    "isspacep": transfers.is_space,
    "call": transfers.call,
    **dict.fromkeys(("bar", "barrier"), collectives.barrier),
    "mbarrier": collectives.wait,
    "shfl": collectives.shuffle,
    **dict.fromkeys(("vote", "activemask"), collectives.vote),
    "redux": collectives.reduce,
}
