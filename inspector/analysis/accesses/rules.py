"""Which of the measured rules gives the cost of an access."""

from inspector.analysis.accesses.costs import BANK_WIDTH, Rule
from inspector.ir.effects import AsyncCopy, Atomic, Load, LoadMatrices, StoreMatrices
from inspector.sim.events import Access

_ODD_ATOMICS = {"CAS", "CAST", "POPC", "cas", "f32"}  # a loop of swaps, or lanes that are counted first


def rule_of(access: Access) -> Rule | None:
    """None for an instruction whose cost was not measured, or fits no rule. A copy has one side here."""
    effect, opcode = access.effect, access.operation.opcode
    if isinstance(effect, AsyncCopy):
        return "global" if access.space == "global" and not effect.bypasses_l1 else None
    if access.space == "global":
        return "global"
    if isinstance(effect, Atomic):
        is_plain = access.size == BANK_WIDTH and _ODD_ATOMICS.isdisjoint((*opcode.modifiers, opcode.type))
        return "shared_atomic" if is_plain else None
    if isinstance(effect, LoadMatrices | StoreMatrices):
        return "matrix"
    return "shared_load" if isinstance(effect, Load) else "shared"


def copy_rule(copy: AsyncCopy) -> Rule:
    """For a copy whose sides are both known."""
    return "copy_from_l2" if copy.bypasses_l1 else "copy_through_l1"
