"""Rules for branches, calls, barriers and warp-level instructions."""

from functools import reduce

from inspector.ir.effects import (
    Barrier,
    CallSubroutine,
    Exit,
    Jump,
    Return,
    Semantics,
    Shuffle,
    Trap,
    WarpReduce,
    WarpSync,
)
from inspector.ir.expr import FALSE, TRUE, Expr, Op, binary, compare, constant, read, result
from inspector.ir.operations import Register
from inspector.ir.types import integer_type
from inspector.lift.sass.decode import Subroutine, TableIndex
from inspector.lift.sass.operands import Operands, Rule, combine
from inspector.lift.warps import SHUFFLE_MODES, ballot, elect, match, shuffle_source, vote

# `BAR.RED` leaves its results in the barrier unit, and `B2R.RESULT` fetches them.
_VOTE_COUNT, _VOTE_OUTCOME = Register("barrier count", 32), Register("barrier outcome", 1)
_ALL_LANES = constant(-1, 32)
# The simulator reconverges threads by itself, has no caches, and never reorders one thread's accesses.
_WITHOUT_EFFECT = """NOP BSSY BSYNC BREAK ENDCOLLECTIVE YIELD NANOSLEEP PMTRIG CCTL ERRBAR CGAERRBAR FENCE WARPGROUP
    ACQBULK PREEXIT UTMAPF UBLKPF UTMACCTL UTMACMDFLUSH"""


def _condition(operands: Operands) -> Expr | None:
    """Code that asks whether the warp has diverged is told no: the other path does the same work more slowly."""
    if operands.has("DIV"):
        return FALSE
    condition = reduce(lambda joined, each: combine(Op.AND, each, joined), operands.partition()[1], TRUE)
    return None if condition == TRUE else condition


def _branch(operands: Operands) -> Semantics:
    operation = operands.operation
    index = None
    if isinstance(operation.detail, TableIndex):
        index = read(operation.detail.register)
    elif len(operation.targets) > 1:
        index = Expr(Op.OPAQUE, 32, tuple(map(read, operation.uses)), attribute=operation.position)
    return Semantics(effect=Jump(index), guard=_condition(operands))


def _call(operands: Operands) -> Semantics | None:
    operation = operands.operation
    if operation.targets:
        return _branch(operands)
    if isinstance(operation.detail, Subroutine):
        return Semantics(effect=CallSubroutine(operation.detail.position), guard=_condition(operands))
    return None


def _barrier(operands: Operands) -> Semantics | None:
    numbers, votes = operands.partition()
    if not numbers or not operands.has("SYNC", "ARV", "RED") or len(votes) != operands.has("RED"):
        return None
    number, *threads = map(operands.integer, numbers)
    if threads == [number] and number.value is None:  # one register holds both
        number, threads = binary(Op.AND, number, 15), [binary(Op.SHR, number, 16)]
    barrier = Barrier(number, threads[0] if threads else None, not operands.has("ARV"), votes[0] if votes else None)
    if not votes:
        return Semantics(effect=barrier)
    true_votes, false_votes = result(0, 32), result(1, 32)
    outcome = compare(Op.EQ, false_votes, 0) if operands.has("AND") else compare(Op.NE, true_votes, 0)
    return Semantics(((_VOTE_COUNT, true_votes), (_VOTE_OUTCOME, outcome)), barrier)


def _barrier_result(operands: Operands) -> Semantics | None:
    return operands.assign(read(_VOTE_COUNT), read(_VOTE_OUTCOME)) if operands.has("RESULT") else None


def _sync_warp(operands: Operands) -> Semantics:
    mask = _ALL_LANES if operands.has("ALL") else operands.integer(operands.partition()[0][0])
    return Semantics(effect=WarpSync(mask))


def _shuffle(operands: Operands) -> Semantics | None:
    mode = operands.choice(*map(str.upper, SHUFFLE_MODES))
    if not mode:
        return None
    value, selector, control = map(operands.integer, operands.take(3))
    source, in_range = shuffle_source(mode.lower(), selector, control)
    return operands.assign(in_range, result(0, 32), effect=Shuffle(None, value, source))


def _vote(operands: Operands) -> Semantics | None:
    mode, predicate = operands.choice("ALL", "ANY", "EQ") or "", operands.integer(operands.take(1)[0], 1)
    if len(operands.outputs) == 1:
        outcome, votes = vote(mode.lower(), None, predicate)
        return operands.assign(outcome, effect=votes)
    if operands.keeps_predicate and mode != "ANY":
        return None
    return operands.assign(result(0, 32), compare(Op.NE, result(0, 32), 0), effect=ballot(None, predicate))


def _match(operands: Operands) -> Semantics:
    values, effect = match(None, operands.integer(operands.take(1)[0], operands.bits), operands.has("ALL"))
    return operands.assign(*values, effect=effect)


def _reduce(operands: Operands) -> Semantics | None:
    if operands.has("F32"):
        return None
    name = operands.choice("SUM", "MIN", "MAX", "OR", "XOR") or "AND"
    op, value = Op.ADD if name == "SUM" else Op[name], operands.integer(operands.take(1)[0])
    return operands.assign(result(0, 32), effect=WarpReduce(None, op, integer_type(32, operands.has("S32")), value))


def _elect(operands: Operands) -> Semantics:
    values, effect = elect(None)
    return operands.assign(*values, effect=effect)


RULES: dict[str, Rule] = {
    **dict.fromkeys(("BRA", "BRX", "BRXU", "JMP", "JMX", "JMXU"), _branch),
    "CALL": _call,
    "RET": lambda operands: Semantics(effect=Return(), guard=_condition(operands)),
    "EXIT": lambda operands: Semantics(effect=Exit(), guard=_condition(operands)),
    "BPT": lambda operands: Semantics(effect=Trap()),
    "BAR": _barrier,
    "B2R": _barrier_result,
    "WARPSYNC": _sync_warp,
    "SHFL": _shuffle,
    **dict.fromkeys(("VOTE", "VOTEU"), _vote),
    "MATCH": _match,
    **dict.fromkeys(("REDUX", "CREDUX"), _reduce),
    "ELECT": _elect,
    **dict.fromkeys(_WITHOUT_EFFECT.split(), lambda operands: Semantics()),
}
