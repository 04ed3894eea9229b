"""Why a request costs what it does: how its lanes' addresses are spaced, and which argument spaces them."""

from functools import cache
from itertools import pairwise

from inspector.analysis.accesses.costs import Places
from inspector.analysis.accesses.requests import Request
from inspector.analysis.accesses.sampling import Sample, Warp
from inspector.model.record import Record

_NUDGE = 32  # added to an argument, to see whether a distance follows it
_LARGEST_FACTOR = 64


class Distance(Record):
    bytes: int
    argument: str | None = None  # that it is a multiple of
    value: int = 0  # of that argument


class Spacing(Record):
    """The lanes come in runs of one length. `step` parts those of a run, and `jump` the runs."""

    step: Distance
    run: int
    jump: Distance | None = None  # None for a single run


def spacing_of(places: Places) -> tuple[int, int, int | None] | None:
    """The step, the run and the jump, where the lanes are so regular."""
    taken = [place for place in places if place is not None]
    gaps = [second - first for first, second in pairwise(taken)]
    if not gaps:
        return None
    run = next((index + 1 for index, gap in enumerate(gaps) if gap != gaps[0]), len(taken))
    if run == len(taken):
        return gaps[0], run, None
    step, jump = gaps[0], taken[run] - taken[0]
    is_regular = all(place == taken[0] + n // run * jump + n % run * step for n, place in enumerate(taken))
    return (step, run, jump) if is_regular else None


class Causes:
    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._nudged = cache(self._follow_nudged)

    def spacing(self, request: Request, wants_names: bool) -> Spacing | None:
        found = spacing_of(request.places)
        if not found:
            return None
        step, run, jump = found
        if not wants_names:
            return Spacing(Distance(step), run, None if jump is None else Distance(jump))
        return Spacing(self._named(request, step, 0), run, None if jump is None else self._named(request, jump, 2))

    def _named(self, request: Request, distance: int, field: int) -> Distance:
        """An argument is named only if the distance changes with it, in proportion."""
        for index, argument in enumerate(self._sample.concrete.arguments):
            value = argument.value
            if not isinstance(value, int) or value < 2 or distance % value:
                continue
            if 0 < abs(distance) // value <= _LARGEST_FACTOR * request.site.bytes:
                others = (r for r in self._nudged(index, self._sample.warps[request]) if r.site == request.site)
                spacings = filter(None, (spacing_of(other.places) for other in others))
                if any(spacing[field] == distance // value * (value + _NUDGE) for spacing in spacings):
                    return Distance(distance, argument.name, value)
        return Distance(distance)

    def _follow_nudged(self, index: int, warp: Warp) -> list[Request]:
        launch = self._sample.launch
        arguments = [a + _NUDGE if n == index and isinstance(a, int) else a for n, a in enumerate(launch.arguments)]
        return self._sample.variant(launch._replace(arguments=arguments), warp)
