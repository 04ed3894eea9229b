"""Makes the IR of a PTX or SASS function."""

from functools import partial
from threading import Lock

from inspector.ir.function import Function
from inspector.lift.ptx.decode import decode_ptx
from inspector.lift.ptx.semantics import lift_ptx
from inspector.lift.sass.decode import decode_sass
from inspector.lift.sass.semantics import lift_sass
from inspector.model.code import PtxFunction, Routine, SassFunction

_MOST_KEPT = 400_000  # statements. A file with more is decoded again by each that asks


def lift_function(routine: Routine) -> Function:
    if isinstance(routine, PtxFunction):
        return Function(routine, decode_ptx(routine), partial(lift_ptx, routine))
    assert isinstance(routine, SassFunction)
    return Function(routine, decode_sass(routine), partial(lift_sass, routine))


class _Recent:
    """By identity, since hashing a routine costs as much as a part of its decoding. Each keeps its routine alive."""

    def __init__(self) -> None:
        self._functions: dict[int, Function] = {}
        self._statements = 0
        self._lock = Lock()

    def get(self, routine: Routine) -> Function:
        with self._lock:
            function = self._functions.get(id(routine))
            if function is None:
                function = self._functions[id(routine)] = lift_function(routine)
                self._statements += len(routine.body) + 1
            while self._statements > _MOST_KEPT:
                self._statements -= len(self._functions.pop(next(iter(self._functions))).routine.body) + 1
            return function


# Findings, loops, accesses and listings each ask for the same kernels, one after another.
function_of = _Recent().get
