"""Rules for `mbarrier`. Its 64 bits of state are opaque to a program, so the layout here is our own."""

from typing import NamedTuple

from inspector.ir.effects import AsyncWait, Atomic, Load, Order, Semantics, Series, Store
from inspector.ir.expr import FALSE, Expr, Op, binary, compare, constant, extract, resize, result, select
from inspector.lift.ptx.definitions import Definition, effect
from inspector.lift.ptx.memory import order_of
from inspector.lift.ptx.operands import Operands

_FIELD_BITS = 21
_FIELD_MASK = (1 << _FIELD_BITS) - 1
_ZERO, _ONE = constant(0, 32), constant(1, 32)


class _State(NamedTuple):
    pending: Expr  # arrivals in this phase
    expected: Expr  # arrivals in each later phase
    transactions: Expr  # bytes that this phase waits for
    parity: Expr

    @classmethod
    def of(cls, bits: Expr) -> "_State":
        pending, expected, transactions = (_masked(extract(bits, n * _FIELD_BITS, 32)) for n in range(3))
        return cls(pending, expected, transactions, extract(bits, 63, 1))

    def packed(self) -> Expr:
        bits = binary(Op.SHL, resize(self.parity, 64), 63)
        for n, field in enumerate(self[:3]):
            bits = binary(Op.OR, bits, binary(Op.SHL, resize(_masked(field), 64), n * _FIELD_BITS))
        return bits


def _masked(field: Expr) -> Expr:
    return binary(Op.AND, field, _FIELD_MASK)


def _update(
    operands: Operands, order: Order, arrivals: Expr = _ZERO, dropped: Expr = _ZERO, transactions: Expr = _ZERO
) -> Atomic:
    """The phase ends when no arrival and no transaction is outstanding."""
    old = _State.of(result(0, 64))
    pending, expected = binary(Op.SUB, old.pending, arrivals), binary(Op.SUB, old.expected, dropped)
    outstanding = binary(Op.ADD, old.transactions, transactions)
    ends = compare(Op.EQ, _masked(binary(Op.OR, pending, outstanding)), 0)
    new = _State(select(ends, expected, pending), expected, outstanding, binary(Op.XOR, old.parity, ends))
    return Atomic(operands.space, operands.address(0, operands.space), (new.packed(),), order, "block")


def _initialize(operands: Operands) -> Semantics:
    count = operands.source(1, "b32")
    state = _State(count, count, _ZERO, FALSE).packed()
    return Semantics(effect=Store(operands.space, operands.address(0, operands.space), (state,)))


def _arrive(operands: Operands) -> Semantics:
    arrivals, transactions = operands.source(1, "b32") if len(operands) > 1 else _ONE, _ZERO
    if operands.has("expect_tx"):
        arrivals, transactions = _ONE, arrivals
    dropped = arrivals if operands.has("arrive_drop") else _ZERO
    return operands.assign(
        [result(0, 64)], _update(operands, order_of(operands, "release"), arrivals, dropped, transactions)
    )


def _count_transactions(operands: Operands) -> Semantics:
    count = operands.source(1, "b32")
    change = count if operands.has("expect_tx") else binary(Op.SUB, _ZERO, count)
    return Semantics(effect=_update(operands, "relaxed", transactions=change))


def _test(operands: Operands) -> Semantics:
    if operands.has("parity"):
        awaited = resize(operands.source(1, "b32"), 1)
    else:
        awaited = _State.of(operands.source(1, "b64")).parity
    space = operands.space
    load = Load(space, operands.address(0, space), 64, order=order_of(operands, "acquire"), scope="block")
    return operands.assign([binary(Op.XOR, _State.of(result(0, 64)).parity, awaited)], load)


def _arrive_after_copies(operands: Operands) -> Semantics:
    """The copies complete at once. Without `.noinc`, the arrival only undoes the instruction's own increment."""
    arrival = _update(operands, "release", _ONE if operands.has("noinc") else _ZERO)
    return Semantics(effect=Series((AsyncWait(commits=True, pending=0), arrival)))


OPCODES: dict[str, Definition] = {
    "mbarrier.init": effect(_initialize),
    "mbarrier.inval": effect(lambda operands: Semantics()),
    "mbarrier.arrive": effect(_arrive, has_result=True),
    "mbarrier.arrive_drop": effect(_arrive, has_result=True),
    "mbarrier.expect_tx": effect(_count_transactions),
    "mbarrier.complete_tx": effect(_count_transactions),
    "mbarrier.test_wait": effect(_test, has_result=True),
    "mbarrier.try_wait": effect(_test, has_result=True),
    "mbarrier.pending_count": effect(
        lambda operands: operands.assign([_State.of(operands.source(0, "b64")).pending]), has_result=True
    ),
    "cp.async.mbarrier": effect(_arrive_after_copies),
}
