"""Steps that move values between registers and memory, and calls."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from msgspec.structs import replace

from inspector.ir.evaluator.slots import Slots
from inspector.ir.evaluator.trace import Access, AccessKind, Call, NotFollowedError
from inspector.ir.evaluator.values import DATA, OPAQUE, Lanes, in_lane, lanes_of, lanewise, signed
from inspector.ir.evaluator.warp import Step, Warp
from inspector.ir.operations import Address, Compound, Literal, Opcode, Operand, Operation, Register
from inspector.lift.ptx.literals import parse_integer
from inspector.lift.ptx.opcodes import is_signed, parse_opcode

CONVERSION = re.compile(r"%[-+ #0]*(\*|\d*)(?:\.(\*|\d*))?(hh|h|ll|l|z|j|t)?([diouxXcpsfFeEgGaA%])")
_PACKED_BITS = {"f16x2": 32, "bf16x2": 32, "bf16": 16}
COMBINATIONS = {"add", "min", "max", "and", "or", "xor"}
_UPDATES: dict[str, Callable[..., int]] = {
    "exch": lambda found, new: new,
    "cas": lambda found, expected, new: new if found == expected else found,
    "inc": lambda found, limit: 0 if found >= limit else found + 1,
    "dec": lambda found, limit: found - 1 if 0 < found <= limit else limit,
}
_SEEN_BY_OTHERS = {"volatile", "relaxed", "acquire", "mmio"}

Request = Callable[[Warp, tuple[Lanes, ...]], Access]


def _request(
    operation: Operation, slots: Slots, place: Operand, kind: AccessKind, size: int, space: str | None = None
) -> Request:
    if not isinstance(place, Address):
        raise NotFollowedError(f"the address of {operation.instruction.opcode} has a form that is not evaluated")
    return requesting(operation, slots.of(place.base, "u64"), place.offset, kind, size, space or operation.opcode.space)


def requesting(operation: Operation, base: int, offset: int, kind: AccessKind, size: int, named: str | None) -> Request:
    """What makes and records the access."""

    def request(warp: Warp, values: tuple[Lanes, ...]) -> Access:
        address, mask = warp.registers[base], warp.mask
        space = named or warp.block.addresses.space_of(in_lane(address, lanes_of(mask)[0]))
        doubt, cause = warp.doubt, warp.cause
        access = Access(
            operation, warp.index, mask, doubt, warp.callers, space, kind, size, address, offset, values, cause
        )
        if space != "param":
            warp.block.trace.events.append(access)
        return access

    return request


def _element_size(operation: Operation) -> int:
    return (operation.opcode.bits or _PACKED_BITS.get(operation.opcode.type, 0)) // 8


def _elements(operand: Operand) -> tuple[Operand, ...]:
    return operand.parts if isinstance(operand, Compound) else (operand,)


def load(operation: Operation, slots: Slots) -> "Step | None":
    opcode, size = operation.opcode, _element_size(operation)
    if not size or not operation.sources:
        return None
    request = _request(operation, slots, operation.sources[0], "load", size * opcode.lanes)
    is_volatile = not _SEEN_BY_OTHERS.isdisjoint(opcode.modifiers)
    results = [
        (index * size, slots.of(register), register.width if is_signed(opcode.type) else 0)
        for index, register in enumerate(operation.results)
        if register
    ]

    def step(warp: Warp) -> None:
        access = request(warp, ())
        is_open = is_volatile and warp.block.policy.is_racy and access.space != "local"
        if is_open and not (access.space == "shared" and warp.block.is_whole):
            warp.block.forget([access.space or "global"])
        for offset, result, extended in results:
            value = warp.load(access, offset, size)
            if extended > 8 * size:
                value = lanewise(partial(sign_extended, 8 * size, extended), [value])
            warp.write(result, value)

    return step


def sign_extended(bits: int, width: int, value: int) -> int:
    return signed(value, bits) & (1 << width) - 1


def store(operation: Operation, slots: Slots) -> "Step | None":
    opcode, size = operation.opcode, _element_size(operation)
    if not size or len(operation.sources) < 2 or "async" in opcode.modifiers or "bulk" in opcode.modifiers:
        return None
    sources = [slots.of(element, opcode.type) for element in _elements(operation.sources[1])]
    request = _request(operation, slots, operation.sources[0], "store", size * len(sources))

    def step(warp: Warp) -> None:
        access = request(warp, tuple(warp.registers[source] for source in sources))
        for index, value in enumerate(access.values):
            warp.store(access, index * size, size, value)

    return step


def atomic(operation: Operation, slots: Slots) -> "Step | None":
    """Other threads may come between any two, unless the policy says that none does."""
    opcode, size = operation.opcode, _element_size(operation)
    if not size or len(operation.sources) < 2 or "async" in opcode.modifiers:
        return None
    operands = [element for operand in operation.sources[1:] for element in _elements(operand)]
    sources = [slots.of(operand, opcode.type) for operand in operands]
    request = _request(operation, slots, operation.sources[0], "atomic", size * opcode.lanes)
    results = [slots.of(register) for register in operation.results]

    def step(warp: Warp) -> None:
        access = request(warp, tuple(warp.registers[source] for source in sources))
        if not warp.block.policy.is_racy and opcode.lanes == 1:
            found = _in_turn(warp, access)
            for result in results:
                warp.write(result, found)
            return
        warp.block.forget([access.space] if access.space else ["global", "shared"])
        for index, result in enumerate(results):
            warp.write(result, warp.apart(warp.load(access, index * size, size)))

    return step


def _in_turn(warp: Warp, access: Access) -> Lanes:
    """Does an atomic for one lane after another, and returns what each found."""
    name, type_name = atomic_name(access.operation.opcode), access.operation.opcode.type
    update = _UPDATES.get(name) or warp.block.policy.rule(parse_opcode(f"{name}.{type_name}"))

    def turn(lane: int) -> int:
        alone = replace(access, mask=1 << lane, base=in_lane(access.base, lane))
        found = in_lane(warp.load(alone, 0, access.size), lane)
        operands = [found, *(in_lane(value, lane) for value in access.values[: 1 + (name == "cas")])]
        warp.store(alone, 0, access.size, lanewise(update, operands) if update else OPAQUE)
        return found

    return warp.for_lanes(turn)


def atomic_name(opcode: Opcode) -> str:
    """What it does: "add", "cas" and so on."""
    return next((name for name in opcode.modifiers if name in _UPDATES or name in COMBINATIONS), "")


def copy(operation: Operation, slots: Slots) -> "Step | None":
    """`cp.async`, done at once. Its groups then have nothing to wait for."""
    modifiers, operands = operation.opcode.modifiers, operation.sources
    if modifiers[1:2] in (("commit_group",), ("wait_group",), ("wait_all",)):
        return lambda warp: None
    if modifiers[1:2] not in (("ca",), ("cg",)) or len(operands) < 3 or not isinstance(operands[2], Literal):
        return None
    size = parse_integer(operands[2].text) or 0
    read = _request(operation, slots, operands[1], "load", size, "global")
    write = _request(operation, slots, operands[0], "store", size, "shared")
    limit = operands[3] if len(operands) > 3 + ("L2::cache_hint" in modifiers) else operands[2]
    is_switch = isinstance(limit, Register) and limit.width == 1  # true for "copy nothing"
    wanted = slots.of(limit, "u32")

    def step(warp: Warp) -> None:
        count = lanewise(lambda n: size * (1 - n) if is_switch else min(n, size), [warp.registers[wanted]])
        mask = warp.mask
        reading, unknown, _ = warp.test(count, False)
        data: Lanes = 0
        if reading | unknown:
            warp.mask = reading | unknown
            data = warp.load(read(warp, ()), 0, size)
            warp.mask = mask
        data = lanewise(lambda bits, n: bits & (1 << 8 * n) - 1, [data, count])
        warp.store(write(warp, (data,)), 0, size, data)

    return step


def load_matrix(operation: Operation, slots: Slots) -> "Step | None":
    """Each group of eight lanes gives the addresses of the rows of one matrix."""
    modifiers = operation.opcode.modifiers
    if "m8n8" not in modifiers or not operation.sources:
        return None
    request = _request(operation, slots, operation.sources[0], "load", 16, "shared")
    results = [slots.of(register) for register in operation.results]

    def part(rows: list[int], lane: int) -> int:
        places = [(lane % 4 * 2 + half, lane // 4) for half in (0, 1)]
        if "trans" not in modifiers:
            places = [(row, column) for column, row in places]
        halves = [rows[row] >> 16 * column & 0xFFFF for row, column in places]
        return halves[0] | halves[1] << 16

    def step(warp: Warp) -> None:
        mask = warp.mask
        warp.mask = mask & (1 << 8 * len(results)) - 1 or mask
        loaded = warp.load(request(warp, ()), 0, 16)
        warp.mask = mask
        for index, result in enumerate(results):
            rows = [in_lane(loaded, 8 * index + row) for row in range(8)]
            warp.write(result, warp.for_lanes(partial(part, rows)) if min(rows) >= 0 else warp.apart(DATA))

    return step


def is_space(operation: Operation, slots: Slots) -> Step:
    source, result = slots.of(operation.sources[0], "u64"), slots.of(operation.results[0])

    def step(warp: Warp) -> None:
        space_of = warp.block.addresses.space_of
        warp.write(result, lanewise(lambda at: int(space_of(at) == operation.opcode.space), [warp.registers[source]]))

    return step


def call(operation: Operation, slots: Slots) -> Step:
    """The callee's parameters are given the addresses of the caller's, so nothing is copied."""
    target, *rest = operation.sources
    passed = rest[0].parts if rest and isinstance(rest[0], Compound) else ()
    callee, arguments = slots.of(target, "u64"), [slots.of(operand) for operand in passed]
    results = [slots.of(register) for register in operation.results]

    def step(warp: Warp) -> Iterator[None]:
        registers, mask, groups = warp.registers, warp.mask, dict[int, int]()
        for lane in lanes_of(mask):
            address = in_lane(registers[callee], lane)
            groups[address] = groups.get(address, 0) | 1 << lane
        for address, lanes in groups.items():
            warp.mask = lanes
            region, _ = warp.block.addresses.locate(address)
            name = region.name if region and region.space == "code" else "a function pointer"
            if warp.block.defines(name):
                yield from warp.call(operation, name, [registers[a] for a in arguments], results)
                continue
            values = [_passed(warp, operation, *pair) for pair in zip(passed, arguments, strict=True)]
            _call_external(warp, operation, name, values)
            for register, result in zip(operation.results, results, strict=True):
                if register and register.width:
                    warp.write(result, warp.apart(OPAQUE))
        warp.mask = mask

    return step


def _passed(warp: Warp, operation: Operation, operand: Operand, slot: int) -> Lanes:
    if isinstance(operand, Register) and isinstance(operand.start, tuple):
        return _read_local(warp, operation, warp.registers[slot], 0, operand.start[1] or 1)
    return warp.registers[slot]


def _read_local(warp: Warp, operation: Operation, base: Lanes, offset: int, size: int) -> Lanes:
    access = Access(operation, warp.index, warp.mask, warp.doubt, warp.callers, "local", "load", size, base, offset)
    return warp.load(access, 0, size)


def _call_external(warp: Warp, operation: Operation, name: str, values: list[Lanes]) -> None:
    text = None
    if name == "vprintf" and len(values) == 2:
        region, offset = warp.block.addresses.locate(in_lane(values[0], lanes_of(warp.mask)[0]))
        text = region.variable.string if region and region.variable and not offset else None
    if text is None:
        warp.record(Call, operation, name, tuple(values))
        warp.block.forget(("global", "shared", "local"))
        return
    printed, offset = [], 0
    for width, precision, length, conversion in CONVERSION.findall(text):
        is_wide = length in ("l", "ll", "z", "j", "t") or conversion in "psfFeEgGaA"
        for size in [4] * (width, precision).count("*") + [8 if is_wide else 4] * (conversion != "%"):
            offset += -offset % size
            printed.append(_read_local(warp, operation, values[1], offset, size))
            offset += size
    warp.record(Call, operation, name, tuple(printed), text)
