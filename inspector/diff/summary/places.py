"""Which line of the old source answers to which of the new."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from rapidfuzz.fuzz import ratio
from rapidfuzz.process import extractOne

from inspector.diff.sequences import align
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
    for is_kept, run in groupby(align(before, after, [lambda line: line[1]]), key=all):
        rows = list(run)
        if is_kept:
            yield from (Place(one[0], other[0]) for one, other in rows if one and other)
        else:
            yield from _iter_edits(dict(one for one, _ in rows if one), dict(b for _, b in rows if b), old, new)


def _iter_edits(lost: Source, gained: dict[Location, str], old: Source, new: Source) -> Iterator[Place]:
    """Between two lines that stayed, each is taken for an edit of the one most like it."""
    for at, text in lost.items():
        if match := extractOne(text, gained, scorer=ratio, score_cutoff=_ALIKE):
            yield Place(at, match[2], gained.pop(match[2]) != text)
        else:
            yield Place(at, None, text not in new.values())
    yield from (Place(None, at, text not in old.values()) for at, text in gained.items())
