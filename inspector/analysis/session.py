"""The owner of everything that is derived from one `Inspection`."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from inspector.ir.function import Function
from inspector.lift.functions import lift_function
from inspector.model.code import Routine
from inspector.model.program import Inspection

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Session:
    """Computes each result on first use, so that all outputs agree. It lives as long as its inspection."""

    def __init__(self, inspection: Inspection) -> None:
        self.inspection = inspection
        self._functions: dict[int, Function] = {}
        self._results: dict[Hashable, tuple[Any, object]] = {}

    @staticmethod
    def of(inspection: Inspection) -> "Session":
        own = vars(inspection)
        session: Session = own.get("session") or own.setdefault("session", Session(inspection))
        return session

    def function(self, routine: Routine) -> Function:
        """The IR of a PTX or SASS function. A function keeps its routine alive, so the routine's id is a safe key."""
        return self._functions.get(id(routine)) or self._functions.setdefault(id(routine), lift_function(routine))

    def with_inspection(self, inspection: Inspection) -> Inspection:
        """Lets a changed copy of the inspection reuse the IR, which depends on nothing but the code."""
        Session.of(inspection)._functions = self._functions
        return inspection


def derived(
    analysis: Callable[Concatenate[Session, _Arguments], _Result],
) -> Callable[Concatenate[Session, _Arguments], _Result]:
    """Makes a session keep an analysis's result. Arguments count by identity, since targets are too large to hash."""

    @wraps(analysis)
    def cached(session: Session, /, *arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        key = analysis, *map(id, arguments), *options.items()
        if key not in session._results:
            session._results[key] = analysis(session, *arguments, **options), arguments
        result: _Result = session._results[key][0]
        return result

    return cached
