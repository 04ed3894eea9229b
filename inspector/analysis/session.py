"""The owner of everything that is derived from one `Inspection`."""

from collections.abc import Callable, Hashable, Sequence
from functools import wraps
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from inspector.analysis.parallel import map_in_parallel
from inspector.model.program import Inspection

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Call(NamedTuple):
    analysis: Callable[..., object]  # decorated with `derived`
    arguments: tuple[object, ...]  # those after the session

    @property
    def key(self) -> tuple[Hashable, ...]:
        return self.analysis, *map(id, self.arguments)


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

    def compute_in_parallel(self, jobs: Sequence[Sequence[Call]]) -> None:
        """Computes and keeps the results of the calls. Those of one job run in one process."""
        jobs = [job for job in jobs if any(call.key not in self._results for call in job)]
        results = map_in_parallel(lambda job: [call.analysis(self, *call.arguments) for call in job], jobs)
        for job, own in zip(jobs, results, strict=True):
            for call, result in zip(job, own, strict=True):
                self._results[call.key] = result, call.arguments


def derived(
    analysis: Callable[Concatenate[Session, _Arguments], _Result],
) -> Callable[Concatenate[Session, _Arguments], _Result]:
    """Makes a session keep an analysis's result. Arguments count by identity, since targets are too large to hash."""

    @wraps(analysis)
    def cached(session: Session, /, *arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        key = *Call(cached, arguments).key, *options.items()
        if key not in session._results:
            session._results[key] = analysis(session, *arguments, **options), arguments
        result: _Result = session._results[key][0]
        return result

    return cached
