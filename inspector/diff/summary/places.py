"""Which line of the old source answers to which of the new."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rapidfuzz.fuzz import ratio

from inspector.diff.listing.align import Pair, align, side_by_side
from inspector.model.source import Location

_ALIKE = 60  # per cent of their characters, for one line to count as an edit of the other

Source = Mapping[Location, str]


class Place(NamedTuple):
    old: Location | None
    new: Location | None
    is_edited: bool = False


WHOLE_FUNCTION = Place(None, None)


class Places:
    """With no lines on either side, everything is in one place."""

    def __init__(self, old: Source, new: Source, is_one_text: bool = False) -> None:
        """Each side has the text of the lines that its function comes from."""
        self._places: tuple[dict[Location | None, Place], ...] = ({}, {})
        if not (old and new):
            return
        for place in (Place(at, at) for at in {*old, *new}) if is_one_text else _iter_matched(old, new):
            for side, at in enumerate((place.old, place.new)):
                if at:
                    self._places[side][at] = place

    def of(self, side: int, at: Location | None) -> Place:
        return self._places[side].get(at, WHOLE_FUNCTION)


def _iter_matched(old: Source, new: Source) -> Iterator[Place]:
    """By their text, since an edit shifts the numbers."""
    before, after = ([(at, side[at]) for at in sorted(side)] for side in (old, new))
    rows: list[Pair[tuple[Location, str]]] = align(before, after, [lambda line: line[1]])
    for one, other in side_by_side(rows):
        if one and other and ratio(one[1], other[1]) >= _ALIKE:
            yield Place(one[0], other[0], one[1] != other[1])
            continue
        if one:
            yield Place(one[0], None, one[1] not in new.values())
        if other:
            yield Place(None, other[0], other[1] not in old.values())
