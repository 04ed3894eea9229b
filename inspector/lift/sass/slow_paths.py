"""The routines that ptxas calls when a division, a reciprocal or a square root meets an extreme value."""

import re

from inspector.ir.operations import Operation

_SLOW_PATH = re.compile(r"\$__internal.*(?:slowpath|mediumpath|f64_full)")


def calls_slow_path(operation: Operation) -> bool:
    return operation.opcode.base == "CALL" and any(map(_SLOW_PATH.search, operation.instruction.operands))


def is_range_check(operation: Operation) -> bool:
    """Its rule is not documented, so its result is never known."""
    return operation.opcode.base == "FCHK"
