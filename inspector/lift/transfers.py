"""The SASS instructions whose work goes on while the warp continues, and the mbarriers that report its end."""

from typing import Literal

from inspector.ir.expr import Expr, read
from inspector.ir.function import Function
from inspector.ir.operations import Operation, UnreadableError, iter_registers
from inspector.lift.mix import work_of
from inspector.lift.sass.decode import register
from inspector.lift.sass.operands import Operands
from inspector.model.code import SassFunction

Transfer = Literal["load", "cp.async", "TMA load", "TMA store", "wgmma"]

ASYNC_LOADS: tuple[Transfer, ...] = ("cp.async", "TMA load")
_TRANSFERS: dict[str, Transfer] = {
    **dict.fromkeys(("LDG", "LD"), "load"),
    "LDGSTS": "cp.async",
    "UTMALDG": "TMA load",
    **dict.fromkeys(("UTMASTG", "UTMAREDG"), "TMA store"),
    **dict.fromkeys(("HGMMA", "IGMMA", "QGMMA", "BGMMA"), "wgmma"),
}


def transfer_of(operation: Operation) -> Transfer | None:
    opcode = operation.opcode
    if opcode.base in ("UBLKCP", "UBLKRED"):  # the first modifier is the destination's space
        return "TMA store" if opcode.modifiers[:1] == ("G",) else "TMA load"
    transfer = _TRANSFERS.get(opcode.base)
    return transfer if transfer and work_of(operation) != "other" else None


def groups_left_by(operation: Operation) -> int | None:
    """How many groups of copies a wait leaves in flight. None for any other instruction."""
    operands = operation.instruction.operands
    is_counted = "DEPBAR.LE" in operation.instruction.opcode and len(operands) > 1 and operands[1].startswith("0x")
    return int(operands[1], 16) if is_counted else None


def signals_mbarrier(operation: Operation) -> bool:
    """Whether an mbarrier learns of the end of this copy, or of the thread's earlier ones."""
    return operation.opcode.base == "ARRIVES" or transfer_of(operation) == "TMA load"


def tests_mbarrier(operation: Operation) -> bool:
    """Before sm_90, an mbarrier is polled with a plain load."""
    return operation.opcode.base == "SYNCS" and "PHASECHK" in operation.opcode.modifiers


def mbarrier_address(function: Function, operation: Operation) -> Expr | None:
    """The shared address that an operation signals or may be polling."""
    if transfer_of(operation) == "TMA load":  # it follows the destination, in the next uniform register
        destination = next(iter_registers(operation.sources[0]), None) if operation.sources else None
        return read(register("UR", int(destination.name.lstrip("UR")) + 1)) if destination else None
    if not (signals_mbarrier(operation) or tests_mbarrier(operation) or operation.opcode.base == "LDS"):
        return None
    assert isinstance(function.routine, SassFunction)
    try:
        return Operands(function.routine, operation).address(operation.sources[0], "shared")
    except (UnreadableError, IndexError):
        return None


def short_opcode(operation: Operation) -> str:
    """Without its modifiers, apart from the shape of a matrix product: `LDSM`, `HMMA.16816`."""
    written, *modifiers = operation.instruction.opcode.split(".")
    shape = (modifier for modifier in modifiers if modifier[0].isdigit() and work_of(operation) == "tensor")
    return ".".join((written, *shape))
