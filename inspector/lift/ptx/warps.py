"""Rules for the instructions that exchange values within a warp."""

from inspector.ir.effects import Semantics, Shuffle, WarpReduce
from inspector.ir.expr import TRUE, Expr, Op, result
from inspector.lift.ptx.definitions import Definition, effect
from inspector.lift.ptx.operands import Operands
from inspector.lift.warps import SHUFFLE_MODES, ballot, elect, match, shuffle_source, vote


def _mask(operands: Operands) -> Expr | None:
    return operands.source(len(operands) - 1, "b32") if operands.has("sync") else None


def _shuffle(operands: Operands) -> Semantics | None:
    mode = operands.choice(*SHUFFLE_MODES)
    if not mode:
        return None
    source, in_range = shuffle_source(mode, operands.source(1, "b32"), operands.source(2, "b32"))
    return operands.assign([result(0, 32), in_range], Shuffle(_mask(operands), operands.source(0, "b32"), source))


def _vote(operands: Operands) -> Semantics:
    mask, predicate = _mask(operands), operands.source(0, "pred")
    if mode := operands.choice("all", "any", "uni"):
        outcome, votes = vote(mode, mask, predicate)
        return operands.assign([outcome], votes)
    return operands.assign([result(0, 32)], ballot(mask, predicate))


def _match(operands: Operands) -> Semantics:
    return operands.assign(*match(operands.source(1, "b32"), operands.source(0), operands.has("all")))


def _reduce(operands: Operands) -> Semantics | None:
    name = operands.choice("add", "min", "max", "and", "or", "xor")
    if not name or operands.element.is_float:
        return None
    return operands.assign([result(0, 32)], WarpReduce(_mask(operands), Op(name), operands.element, operands.source(0)))


OPCODES: dict[str, Definition] = {
    "shfl": effect(_shuffle, has_result=True).reading("T u32 u32 u32"),
    "vote": effect(_vote, has_result=True).reading("pred u32"),
    "match": effect(_match, has_result=True).reading("T u32"),
    "redux": effect(_reduce, has_result=True).reading("T u32"),
    "elect": effect(lambda operands: operands.assign(*elect(_mask(operands))), has_result=True).reading("u32"),
    "activemask": effect(lambda operands: operands.assign([result(0, 32)], ballot(None, TRUE)), has_result=True),
}
