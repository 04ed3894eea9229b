"""Rules for loads, stores, atomics and asynchronous copies."""

from functools import partial

from inspector.ir.effects import (
    AsyncCopy,
    AsyncWait,
    Atomic,
    Fence,
    Load,
    LoadMatrices,
    Order,
    Scope,
    Semantics,
    Space,
    Store,
    StoreMatrices,
)
from inspector.ir.expr import Expr, Op, binary, compare, constant, resize, result, select
from inspector.ir.operations import Literal, Operand
from inspector.ir.types import Type, integer_type
from inspector.lift.atomics import ATOMIC_OPERATIONS, atomic_update
from inspector.lift.sass.operands import Operands, Rule, is_predicate

_BITS = {"U8": 8, "S8": 8, "U16": 16, "S16": 16, "64": 64, "S64": 64, "F64": 64, "128": 128, "256": 256}
_BITS |= {"F32x2": 64, "F32x4": 128, "F16x4": 64, "F16x8": 128, "BF16x4": 64, "BF16x8": 128}
_SPACES: dict[str, Space] = {"G": "global", "S": "shared", "L": "local", "": "generic"}


def _bits(operands: Operands) -> int:
    """Of each thread's access."""
    return _BITS.get(operands.choice(*_BITS) or "", 32)


def _order(operands: Operands) -> Order:
    return "relaxed" if operands.has("STRONG") else "weak"


def _scope(operands: Operands) -> Scope:
    return "block" if operands.has("CTA", "SM") else "device"


def _extended(operands: Operands, words: list[Expr]) -> list[Expr]:
    return [resize(word, 32, operands.has("S8", "S16")) for word in words]


def _load(space: Space, operands: Operands) -> Semantics | None:
    if any(map(is_predicate, operands.sources)):
        return None
    bits, count = min(_bits(operands), 32), max(_bits(operands) // 32, 1)
    load = Load(space, operands.address(operands.sources[0], space), bits, count, _order(operands), _scope(operands))
    return operands.assign(*_extended(operands, [result(n, bits) for n in range(count)]), effect=load)


def _store(space: Space, operands: Operands) -> Semantics:
    bits = _bits(operands)
    runs = 2 if bits == 256 else 1  # of registers
    address, *data = operands.take(1 + runs)
    words = [word for run in data for word in operands.words(run, max(bits // 32 // runs, 1))]
    values = tuple(resize(word, min(bits, 32)) for word in words)
    return Semantics(effect=Store(space, operands.address(address, space), values, _order(operands), _scope(operands)))


def _matrix_count(operands: Operands) -> int | None:
    """None for shapes other than 8 × 8."""
    return int(operands.choice("2", "4") or 1) if operands.has("M88", "MT88") else None


def _load_matrices(operands: Operands) -> Semantics | None:
    if not (count := _matrix_count(operands)):
        return None
    matrices = LoadMatrices("shared", operands.address(operands.take(1)[0], "shared"), count, operands.has("MT88"))
    return operands.assign(*(result(n, 32) for n in range(count)), effect=matrices)


def _store_matrices(operands: Operands) -> Semantics | None:
    if not (count := _matrix_count(operands)):
        return None
    address, data = operands.take(2)
    values = tuple(operands.words(data, count))
    return Semantics(effect=StoreMatrices("shared", operands.address(address, "shared"), values, operands.has("MT88")))


def _load_constant(operands: Operands) -> Semantics:
    words = operands.bank_words(operands.operation.instruction.operands[-1], _bits(operands))
    return operands.assign(*_extended(operands, words))


def _atomic(space: Space, operands: Operands) -> Semantics | None:
    address, *data = operands.sources
    bits = 64 if operands.has("64", "S64", "F64") else 32
    olds = [result(n, bits) for n in range(_bits(operands) // bits)]
    inputs = [_elements(operands, run, bits, len(olds)) for run in data]
    name = next((modifier.lower() for modifier in operands.modifiers if modifier.lower() in ATOMIC_OPERATIONS), None)
    if operands.has("POPC"):  # each thread adds one
        name, inputs = "add", [[constant(1, 32)]]
    elif operands.has("CAST"):
        name = "cas"
    if not name or not olds or len(inputs) != (2 if name == "cas" else 1):
        return None
    updates = tuple(map(partial(atomic_update, name, _element(operands, bits), space), olds, *inputs))
    atomic = Atomic(space, operands.address(address, space), updates, scope=_scope(operands))
    if operands.has("CAST"):  # it returns only whether it stored
        stored = compare(Op.EQ, olds[0], inputs[0][0])
        return operands.assign(stored, resize(stored, bits), effect=atomic)
    # A generic atomic's predicate says whether the hardware could perform it, which is always so in global memory.
    is_done = Expr(Op.IS_IN_SPACE, 1, (atomic.address,), attribute="global") if space == "generic" else constant(1, 1)
    return operands.assign(is_done, *olds, effect=atomic)


def _elements(operands: Operands, run: Operand, bits: int, count: int) -> list[Expr]:
    return [operands.integer(run, 64)] if bits == 64 else operands.words(run, count)


def _element(operands: Operands, bits: int) -> Type:
    names = (modifier.partition("x")[0] for modifier in operands.modifiers)
    return next((Type[name] for name in names if name in Type.__members__), integer_type(bits))


def _copy(operands: Operands) -> Semantics:
    """With `.ZFILL`, the low bits of the source's address count the bytes to zero. A false predicate zeros all."""
    destination, place, *reads = operands.sources
    size, source = _bits(operands) // 8, operands.address(place, "global")
    source_size = constant(size, 32)
    if operands.has("ZFILL"):
        source_size = binary(Op.SUB, source_size, binary(Op.AND, resize(source, 32), size - 1))
        source = binary(Op.AND, source, -size)
    if reads:
        source_size = select(operands.integer(reads[0], 1), source_size, constant(0, 32))
    copy = AsyncCopy(operands.address(destination, "shared"), source, size, source_size, operands.has("BYPASS"))
    return Semantics(effect=copy)


def _wait(operands: Operands) -> Semantics:
    """Scoreboard 0 counts groups of copies. Waiting on another only orders the thread's own instructions."""
    if operands.sources[:1] != (Literal("SB0"),) or len(operands.sources) < 2:
        return Semantics()
    return Semantics(effect=AsyncWait(commits=False, pending=operands.integer(operands.sources[1]).value))


def _query_space(operands: Operands) -> Semantics | None:
    suffix = operands.choice("G", "S", "L")
    if not suffix:
        return None
    address = operands.address(operands.sources[-1], "generic")
    return operands.assign(Expr(Op.IS_IN_SPACE, 1, (address,), attribute=_SPACES[suffix]))


RULES: dict[str, Rule] = {
    **{f"LD{suffix}": partial(_load, space) for suffix, space in _SPACES.items()},
    **{f"ST{suffix}": partial(_store, space) for suffix, space in _SPACES.items()},
    **dict.fromkeys(("ATOMG", "RED", "REDG"), partial(_atomic, "global")),
    "ATOMS": partial(_atomic, "shared"),
    "ATOM": partial(_atomic, "generic"),
    **dict.fromkeys(("LDC", "LDCU"), _load_constant),
    "LDSM": _load_matrices,
    "STSM": _store_matrices,
    "LDGSTS": _copy,
    "LDGDEPBAR": lambda operands: Semantics(effect=AsyncWait(commits=True, pending=None)),
    "DEPBAR": _wait,
    "MEMBAR": lambda operands: Semantics(effect=Fence(_scope(operands))),
    "QSPC": _query_space,
}
