"""Rules for the instructions that exchange values within a warp."""

from inspector.ir.effects import Match, Semantics, Shuffle, WarpReduce
from inspector.ir.expr import TRUE, Expr, Op, binary, compare, constant, resize, result, select, special
from inspector.ir.types import Type, integer_type
from inspector.lift.ptx.definitions import Definition, effect
from inspector.lift.ptx.operands import Operands
from inspector.lift.ptx.type_names import is_integer, is_signed

_LANE = special("laneid")
_REDUCTIONS = {"add": Op.ADD, "min": Op.MIN, "max": Op.MAX, "and": Op.AND, "or": Op.OR, "xor": Op.XOR}


def shuffle_source(mode: str, selector: Expr, control: Expr) -> tuple[Expr, Expr]:
    """The lane that a shuffle reads, and whether it is in range. `control` packs a clamp and a segment mask."""
    selector = binary(Op.AND, selector, 31)
    segment = binary(Op.AND, binary(Op.SHR, control, 8), 31)
    first, within = binary(Op.AND, _LANE, segment), binary(Op.XOR, segment, 31)
    bound = binary(Op.OR, first, binary(Op.AND, control, within))
    if mode == "idx":
        source = binary(Op.OR, first, binary(Op.AND, selector, within))
    else:
        source = binary({"up": Op.SUB, "down": Op.ADD, "bfly": Op.XOR}[mode], _LANE, selector)
    in_range = compare(Op.LE, bound, source, Type.S32) if mode == "up" else compare(Op.LE, source, bound, Type.S32)
    return select(in_range, source, _LANE), in_range


def ballot(mask: Expr | None, predicate: Expr) -> WarpReduce:
    return WarpReduce(mask, Op.OR, Type.U32, binary(Op.SHL, resize(predicate, 32), _LANE))


def _mask(operands: Operands) -> Expr | None:
    return operands.source(len(operands) - 1, "b32") if operands.has("sync") else None


def _shuffle(operands: Operands) -> Semantics | None:
    mode = next((mode for mode in ("up", "down", "bfly", "idx") if operands.has(mode)), None)
    if not mode:
        return None
    source, in_range = shuffle_source(mode, operands.source(1, "b32"), operands.source(2, "b32"))
    return operands.assign([result(0, 32), in_range], Shuffle(_mask(operands), operands.source(0, "b32"), source))


def _vote(operands: Operands) -> Semantics:
    mask, predicate, combined = _mask(operands), operands.source(0, "pred"), result(0, 32)
    if operands.has("ballot"):
        return operands.assign([combined], ballot(mask, predicate))
    # Bit 0 of the result says that some thread voted false, and bit 1 that some thread voted true.
    votes = WarpReduce(mask, Op.OR, Type.U32, select(predicate, constant(2, 32), constant(1, 32)))
    if operands.has("all"):
        return operands.assign([compare(Op.EQ, combined, 2)], votes)
    return operands.assign([compare(Op.NE, combined, 1 if operands.has("any") else 3)], votes)


def _match(operands: Operands) -> Semantics:
    mask, value = operands.source(1, "b32"), operands.source(0)
    peers = result(0, 32)
    if operands.has("any"):
        return operands.assign([peers], Match(mask, value))
    all_equal = compare(Op.EQ, peers, result(1, 32))
    return operands.assign([select(all_equal, peers, constant(0, 32)), all_equal], Match(mask, value))


def _reduce(operands: Operands) -> Semantics | None:
    op = next((op for name, op in _REDUCTIONS.items() if operands.has(name)), None)
    if not op or not is_integer(operands.opcode.type):
        return None
    operand_type = integer_type(32, is_signed(operands.opcode.type))
    return operands.assign([result(0, 32)], WarpReduce(_mask(operands), op, operand_type, operands.source(0, "b32")))


def _elect(operands: Operands) -> Semantics:
    leader = result(0, 32)
    return operands.assign(
        [leader, compare(Op.EQ, leader, _LANE)], WarpReduce(_mask(operands), Op.MIN, Type.U32, _LANE)
    )


OPCODES: dict[str, Definition] = {
    "shfl": effect(_shuffle, has_result=True),
    "vote": effect(_vote, has_result=True),
    "match": effect(_match, has_result=True),
    "redux": effect(_reduce, has_result=True),
    "elect": effect(_elect, has_result=True),
    "activemask": effect(lambda operands: operands.assign([result(0, 32)], ballot(None, TRUE)), has_result=True),
}
