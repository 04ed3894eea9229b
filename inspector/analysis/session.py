"""The owner of everything that is derived from one `Inspection`."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from inspector.model.program import Inspection

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Session:
    """Computes each result on first use, so that all outputs agree. It lives as long as its inspection."""

    def __init__(self, inspection: Inspection) -> None:
        self.inspection = inspection
        self._results: dict[Hashable, tuple[Any, object]] = {}

    @staticmethod
    def of(inspection: Inspection) -> "Session":
        own = vars(inspection)
        session: Session = own.get("session") or own.setdefault("session", Session(inspection))
        return session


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
