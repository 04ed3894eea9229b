"""Warp-level instructions that PTX and SASS share."""

from inspector.ir.effects import Match, WarpReduce
from inspector.ir.expr import Expr, Op, binary, compare, constant, resize, result, select, special
from inspector.ir.types import Type

LANE = special("laneid")
SHUFFLE_MODES = ("up", "down", "bfly", "idx")


def shuffle_source(mode: str, selector: Expr, control: Expr) -> tuple[Expr, Expr]:
    """The lane that a shuffle reads, and whether it is in range. `control` packs a clamp and a segment mask."""
    selector = binary(Op.AND, selector, 31)
    segment = binary(Op.AND, binary(Op.SHR, control, 8), 31)
    first, within = binary(Op.AND, LANE, segment), binary(Op.XOR, segment, 31)
    bound = binary(Op.OR, first, binary(Op.AND, control, within))
    if mode == "idx":
        source = binary(Op.OR, first, binary(Op.AND, selector, within))
    else:
        source = binary({"up": Op.SUB, "down": Op.ADD, "bfly": Op.XOR}[mode], LANE, selector)
    in_range = compare(Op.LE, bound, source, Type.S32) if mode == "up" else compare(Op.LE, source, bound, Type.S32)
    return select(in_range, source, LANE), in_range


def ballot(mask: Expr | None, predicate: Expr) -> WarpReduce:
    return WarpReduce(mask, Op.OR, Type.U32, binary(Op.SHL, resize(predicate, 32), LANE))


def vote(mode: str, mask: Expr | None, predicate: Expr) -> tuple[Expr, WarpReduce]:
    """Whether the predicate holds in "all" threads or in "any", or else whether it is the same in all."""
    # Bit 0 of the result says that some thread voted false, and bit 1 that some thread voted true.
    votes = WarpReduce(mask, Op.OR, Type.U32, select(predicate, constant(2, 32), constant(1, 32)))
    combined = result(0, 32)
    if mode == "all":
        return compare(Op.EQ, combined, 2), votes
    return compare(Op.NE, combined, 1 if mode == "any" else 3), votes


def match(mask: Expr | None, value: Expr, wants_all: bool) -> tuple[list[Expr], Match]:
    """A mask of threads, and for `wants_all` also whether all hold the same value."""
    peers = result(0, 32)
    if not wants_all:
        return [peers], Match(mask, value)
    all_equal = compare(Op.EQ, peers, result(1, 32))
    return [select(all_equal, peers, constant(0, 32)), all_equal], Match(mask, value)


def elect(mask: Expr | None) -> tuple[list[Expr], WarpReduce]:
    """The lowest lane, and whether that is this thread's."""
    leader = result(0, 32)
    return [leader, compare(Op.EQ, leader, LANE)], WarpReduce(mask, Op.MIN, Type.U32, LANE)
