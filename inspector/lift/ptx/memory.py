"""Rules for loads, stores, atomics, asynchronous copies and address conversions."""

from zlib import crc32

from inspector.ir.effects import AsyncCopy, AsyncWait, Atomic, Load, Order, Scope, Semantics, Store
from inspector.ir.expr import (
    Expr,
    Op,
    binary,
    constant,
    result,
    select,
)
from inspector.ir.operations import Literal, Register, UnreadableError
from inspector.lift.atomics import ATOMIC_OPERATIONS, atomic_update
from inspector.lift.ptx.definitions import Definition, effect, load, pure
from inspector.lift.ptx.operands import Operands
from inspector.lift.ptx.type_names import is_signed, width_of

_SCOPES: dict[str, Scope] = {"cta": "block", "cluster": "cluster", "sys": "system"}
_ORDERS: tuple[Order, ...] = ("volatile", "relaxed", "acquire", "release", "acq_rel")


def order_of(operands: Operands, default: Order) -> Order:
    return next((order for order in _ORDERS if operands.has(order)), default)


def scope_of(operands: Operands) -> Scope:
    return next((scope for modifier, scope in _SCOPES.items() if operands.has(modifier)), "device")


def _element_bits(operands: Operands) -> int:
    if (bits := width_of(operands.opcode.type)) not in (8, 16, 32, 64):
        raise UnreadableError(f"the type .{operands.opcode.type}")
    return bits


def _load(operands: Operands) -> Semantics:
    bits, count, space = _element_bits(operands), operands.opcode.lanes, operands.space
    address, extends = operands.address(0, space), is_signed(operands.opcode.type)
    if space == "param":
        addresses = [binary(Op.ADD, address, n * bits // 8) if n else address for n in range(count)]
        return operands.assign([Expr(Op.READ, bits, (at,), attribute=space) for at in addresses], is_signed=extends)
    load = Load(space, address, bits, count, order_of(operands, "weak"), scope_of(operands))
    return operands.assign([result(n, bits) for n in range(count)], load, extends)


def _store(operands: Operands) -> Semantics | None:
    if operands.has("async") or operands.has("bulk"):
        return None
    space, count = operands.space, operands.opcode.lanes
    values = operands.vector(1) if count > 1 else [operands.source(1)]
    if len(values) != count:
        raise UnreadableError("a vector of another length")
    order, scope = order_of(operands, "weak"), scope_of(operands)
    return Semantics(effect=Store(space, operands.address(0, space), tuple(values), order, scope))


def _atomic(operands: Operands) -> Semantics | None:
    if operands.has("async"):
        return None
    bits, space = _element_bits(operands), operands.space
    name, element = operands.choice(*ATOMIC_OPERATIONS), operands.element
    if not name:
        return None
    values = operands.vector(1) if operands.opcode.lanes > 1 else [operands.source(1)]
    swapped = [operands.source(2)] if name == "cas" else []
    olds = [result(n, bits) for n in range(len(values))]
    pairs = zip(olds, values, strict=True)
    updates = tuple(atomic_update(name, element, space, old, value, *swapped) for old, value in pairs)
    atomic = Atomic(space, operands.address(0, space), updates, order_of(operands, "relaxed"), scope_of(operands))
    return operands.assign(olds, atomic)


def _copy(operands: Operands) -> Semantics | None:
    if operands.has("commit_group") and not operands.has("bulk"):
        return Semantics(effect=AsyncWait(commits=True, pending=None))
    if operands.has("wait_all"):
        return Semantics(effect=AsyncWait(commits=True, pending=0))
    if operands.has("wait_group") and not operands.has("bulk"):
        return Semantics(effect=AsyncWait(commits=False, pending=operands.integer(0)))
    if not (operands.has("ca") or operands.has("cg")):
        return None
    size = operands.integer(2)
    source_size = constant(size, 32)
    if len(operands) > 3 + operands.has("L2::cache_hint"):
        given = operands.operand(3)
        if isinstance(given, Literal) or (isinstance(given, Register) and given.width > 1):
            source_size = operands.source(3, "b32")
        else:  # a predicate that says to ignore the source
            source_size = select(operands.source(3, "pred"), constant(0, 32), source_size)
    copy = AsyncCopy(
        operands.address(0, "shared"), operands.address(1, "global"), size, source_size, operands.has("cg")
    )
    return Semantics(effect=copy)


def _convert_address(operands: Operands) -> Semantics:
    address = operands.source(0)
    op = Op.FROM_GENERIC if operands.has("to") else Op.TO_GENERIC
    return operands.assign([Expr(op, address.bits, (address,), attribute=operands.space)])


def _is_in_space(operands: Operands) -> Semantics:
    return operands.assign([Expr(Op.IS_IN_SPACE, 1, (operands.source(0, "b64"),), attribute=operands.space)])


def _create_policy(operands: Operands) -> Semantics | None:
    """A cache policy changes no result, so any bits will do that tell policies apart."""
    instruction = operands.operation.instruction
    if operands.operation.uses:
        return None
    return operands.assign([constant(crc32(repr((operands.opcode.label, instruction.operands[1:])).encode()), 64)])


_SPACES = "global shared shared::cluster local const param param::entry"
OPCODES: dict[str, Definition] = {
    "ld": effect(_load, has_result=True),
    "ldu": load(_load),
    "st": effect(_store).reading("? T"),
    "atom": effect(_atomic, has_result=True).reading("? T"),
    "red": effect(_atomic).reading("? T"),
    "cp": effect(_copy),
    "createpolicy": pure(_create_policy, "fractional range cvt L2 global").reading(""),
    "cvta": pure(_convert_address, f"to {_SPACES}"),
    "isspacep": pure(_is_in_space, _SPACES),
}
