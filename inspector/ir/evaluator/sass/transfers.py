"""SASS loads, stores and atomics. What is stored is kept only for local memory, where registers spill to."""

from inspector.ir.evaluator.sass.operands import Sources
from inspector.ir.evaluator.slots import Slots
from inspector.ir.evaluator.trace import AccessKind
from inspector.ir.evaluator.transfers import Request, requesting
from inspector.ir.evaluator.values import DATA
from inspector.ir.evaluator.warp import Step, Warp
from inspector.ir.operations import Address, Compound, Operand, Operation

# For each of its addresses, in the order of its operands. No space means a generic address.
ACCESSES: dict[str, tuple[tuple[str | None, AccessKind], ...]] = {
    "LDG": (("global", "load"),),
    "STG": (("global", "store"),),
    **dict.fromkeys(("ATOMG", "REDG", "RED"), (("global", "atomic"),)),
    **dict.fromkeys(("LDS", "LDSM"), (("shared", "load"),)),
    **dict.fromkeys(("STS", "STSM"), (("shared", "store"),)),
    "ATOMS": (("shared", "atomic"),),
    "LDL": (("local", "load"),),
    "STL": (("local", "store"),),
    "LD": ((None, "load"),),
    "ST": ((None, "store"),),
    "ATOM": ((None, "atomic"),),
    "LDGSTS": (("shared", "store"), ("global", "load")),
}
_SIZES = {
    "U8": 1,
    "S8": 1,
    "U16": 2,
    "S16": 2,
    "64": 8,
    "F64": 8,
    "S64": 8,
    "F32x2": 8,
    "F32x4": 16,
    "128": 16,
    "256": 32,
}
_MATRICES = ("LDSM", "STSM")


def access_size(operation: Operation) -> int:
    """The bytes at each lane's address."""
    if operation.opcode.base in _MATRICES:
        return 16
    return max((_SIZES[name] for name in operation.opcode.modifiers if name in _SIZES), default=4)


def _address_in(operand: Operand) -> Address | None:
    inner = operand.parts[-1] if isinstance(operand, Compound) and operand.shape == "[" else operand
    return inner if isinstance(inner, Address) else None


def access(operation: Operation, slots: Slots, sources: Sources) -> Step | None:
    places = list(filter(None, map(_address_in, operation.sources)))
    forms, size = ACCESSES[operation.opcode.base], access_size(operation)
    if len(places) != len(forms):
        return None
    requests: list[Request] = [
        requesting(operation, sources.of(place.base), place.offset, kind, size, space)
        for place, (space, kind) in zip(places, forms, strict=True)
    ]
    results = [slots.of(written) for written in operation.results]
    if operation.opcode.base == "LDGSTS":
        return _copy(operation, sources, *requests)
    if operation.opcode.base in _MATRICES:
        return _matrices(operation, requests[0], results)
    last, kind = operation.sources[-1], forms[0][1]
    words = last.parts if isinstance(last, Compound) and last.shape == "{" else [last] * max(1, size // 4)
    stored = [sources.of(word) for word in words] if operation.opcode.base in ("ST", "STL") else []
    is_plain = kind == "load" and not {"S8", "S16"} & set(operation.opcode.modifiers)

    def step(warp: Warp) -> None:
        event = requests[0](warp, ())
        is_local = event.space == "local"
        for index, source in enumerate(stored if is_local else ()):
            warp.store(event, 4 * index, min(size, 4), warp.registers[source])
        if stored and not event.space:
            warp.block.forget(["local"])
        loaded = DATA if isinstance(event.base, int) and kind == "load" and not is_local else warp.apart(DATA)
        for index, result in enumerate(results):
            warp.write(result, warp.load(event, 4 * index, min(size, 4)) if is_local and is_plain else loaded)

    return step


def _copy(operation: Operation, sources: Sources, write: Request, read: Request) -> Step:
    """Where its last operand is false, it reads nothing and writes zeros."""
    last = operation.sources[-1]
    reads = None if _address_in(last) else sources.of(last)

    def step(warp: Warp) -> None:
        mask = warp.mask
        write(warp, ())
        reading, unknown, _ = warp.test(1 if reads is None else warp.registers[reads], False)
        if reading and not unknown:
            warp.mask = reading
            read(warp, ())
            warp.mask = mask

    return step


def _matrices(operation: Operation, request: Request, results: list[int]) -> Step:
    """Each group of eight lanes gives the addresses of the rows of one matrix."""
    count = int(operation.opcode.modifiers[-1]) if operation.opcode.modifiers[-1] in ("2", "4") else 1

    def step(warp: Warp) -> None:
        mask = warp.mask
        warp.mask = mask & (1 << 8 * count) - 1 or mask
        request(warp, ())
        warp.mask = mask
        for result in results:
            warp.write(result, warp.apart(DATA))

    return step
