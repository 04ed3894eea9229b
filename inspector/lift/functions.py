"""Makes the IR of a PTX or SASS function."""

from functools import partial

from inspector.ir.function import Function
from inspector.lift.ptx.decode import decode_ptx
from inspector.lift.ptx.semantics import lift_ptx
from inspector.lift.sass.decode import decode_sass
from inspector.lift.sass.semantics import lift_sass
from inspector.model.code import PtxFunction, Routine, SassFunction


def lift_function(routine: Routine) -> Function:
    if isinstance(routine, PtxFunction):
        return Function(routine, decode_ptx(routine), partial(lift_ptx, routine))
    assert isinstance(routine, SassFunction)
    return Function(routine, decode_sass(routine), partial(lift_sass, routine))


def function_of(routine: Routine) -> Function:
    """The IR depends on nothing but the routine, which therefore keeps it. Copies of an inspection share it."""
    kept = vars(routine)
    function: Function = kept.get("ir") or kept.setdefault("ir", lift_function(routine))
    return function
