"""What a SASS operation does."""

from inspector.ir.effects import Semantics, Unsupported
from inspector.ir.operations import Operation
from inspector.model.code import Routine


def lift_sass(function: Routine, operation: Operation) -> Semantics:
    return Semantics(effect=Unsupported())
