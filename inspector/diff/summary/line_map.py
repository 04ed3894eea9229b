"""Matches the lines of the old source with those of the new source."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from rapidfuzz.fuzz import ratio
from rapidfuzz.process import extractOne

from inspector.diff.sequences import align
from inspector.model.source import Location

_MIN_SIMILARITY = 60  # per cent of their characters, for one line to count as an edit of the other

Source = Mapping[Location, str]


class LinePair(NamedTuple):
    old: Location | None
    new: Location | None
    is_edited: bool = False


WHOLE_FUNCTION = LinePair(None, None)


class LineMap:
    """Maps a line of either side to its pair. Without source text, every line maps to WHOLE_FUNCTION."""

    def __init__(self, old: Source, new: Source, is_one_text: bool = False) -> None:
        """Each side has the text of the lines that its function comes from."""
        self._pairs: tuple[dict[Location | None, LinePair], ...] = ({}, {})
        if not (old and new):
            return
        pairs = (LinePair(at, at) for at in {*old, *new}) if is_one_text else _iter_matched(old, new)
        for pair in pairs:
            for side, at in enumerate((pair.old, pair.new)):
                if at:
                    self._pairs[side][at] = pair

    def of(self, side: int, at: Location | None) -> LinePair:
        return self._pairs[side].get(at, WHOLE_FUNCTION)


def _iter_matched(old: Source, new: Source) -> Iterator[LinePair]:
    """Matches lines by their text, since an edit shifts the line numbers."""
    before, after = ([(at, side[at]) for at in sorted(side)] for side in (old, new))
    for is_kept, run in groupby(align(before, after, [lambda line: line[1]]), key=all):
        rows = list(run)
        if is_kept:
            yield from (LinePair(one[0], other[0]) for one, other in rows if one and other)
        else:
            yield from _iter_edits(dict(one for one, _ in rows if one), dict(b for _, b in rows if b), old, new)


def _iter_edits(lost: Source, gained: dict[Location, str], old: Source, new: Source) -> Iterator[LinePair]:
    """Pairs each removed line with the most similar added line of the same hunk."""
    for at, text in lost.items():
        if match := extractOne(text, gained, scorer=ratio, score_cutoff=_MIN_SIMILARITY):
            yield LinePair(at, match[2], gained.pop(match[2]) != text)
        else:
            yield LinePair(at, None, text not in new.values())
    yield from (LinePair(None, at, text not in old.values()) for at, text in gained.items())
