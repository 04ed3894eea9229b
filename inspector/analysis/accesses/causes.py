"""Why a request costs what it does: how its lanes' addresses are spaced, and which argument spaces them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise

from msgspec.structs import replace

from inspector.analysis.accesses.costs import INACTIVE
from inspector.analysis.accesses.recording import Key, Recording, Requests
from inspector.analysis.accesses.records import Distance, Site, Spacing
from inspector.analysis.launch.concrete import Argument

_NUDGE = 32  # added to an argument, to see whether a distance follows it
_LARGEST_FACTOR = 64
_MOST_PATTERNS = 16


def spacing_of(offsets: Sequence[int]) -> tuple[int, int, int | None] | None:
    """The step, the run and the jump of a request, if its lanes are that regular."""
    active = [offset for offset in offsets if offset != INACTIVE]
    gaps = [second - first for first, second in pairwise(active)]
    if not gaps:
        return None
    run = next((index + 1 for index, gap in enumerate(gaps) if gap != gaps[0]), len(active))
    if run == len(active):
        return gaps[0], run, None
    step, jump = gaps[0], active[run] - active[0]
    is_regular = all(offset == active[0] + n // run * jump + n % run * step for n, offset in enumerate(active))
    return (step, run, jump) if is_regular else None


class Causes:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._nudged = cache(self._record_nudged)

    def spacing(self, site: Site, offsets: Sequence[int], *, wants_names: bool) -> Spacing | None:
        found = spacing_of(offsets)
        if not found:
            return None
        step, run, jump = found
        if not wants_names:
            return Spacing(Distance(step), run, None if jump is None else Distance(jump))
        return Spacing(self._named(site, step, 0), run, None if jump is None else self._named(site, jump, 2))

    def _named(self, site: Site, distance: int, field: int) -> Distance:
        """An argument is named only if the distance changes with it, in proportion."""
        for place, argument in self._iter_integers():
            value = argument.value
            if not isinstance(value, int) or value < 2 or distance % value:
                continue
            if 0 < abs(distance) // value <= _LARGEST_FACTOR * site.bytes:
                tables = (requests.offsets for key, requests in self._nudged(*place).items() if key.site == site)
                spacings = filter(
                    None, (spacing_of(row) for table in tables for row in table[:_MOST_PATTERNS].tolist())
                )
                if any(spacing[field] == distance // value * (value + _NUDGE) for spacing in spacings):
                    return Distance(distance, argument.name, value, argument.origin == "picked")
        return Distance(distance)

    def _iter_integers(self) -> Iterator[tuple[tuple[int, int | None], Argument]]:
        """Each comes with its argument's index, and with its offset if it is a struct's member."""
        for index, argument in enumerate(self._recording.simulation.concrete.arguments):
            parts = ((None, argument), *argument.members)
            yield from (((index, offset), part) for offset, part in parts if part.kind == "integer")

    def _record_nudged(self, index: int, offset: int | None) -> dict[Key, Requests]:
        launch = self._recording.simulation.launch
        arguments = list(launch.arguments)
        if isinstance(value := arguments[index], int):
            arguments[index] = value + _NUDGE
        elif isinstance(value, Mapping) and offset is not None:
            nudged = int.from_bytes(value[offset], "little") + _NUDGE
            arguments[index] = {**value, offset: nudged.to_bytes(16, "little")[: len(value[offset])]}
        return self._recording.variant(replace(launch, arguments=arguments))
