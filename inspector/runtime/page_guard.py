"""Catches host code that touches pinned or managed memory which queued work is still using, by protecting its pages."""

import mmap
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from inspector.runtime.footprints import Span
from inspector.runtime.host import Host
from inspector.runtime.memory import READ_WRITE, Allocation

_PAGE = mmap.PAGESIZE


class PageGuard:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._protections: dict[Allocation, NDArray[np.uint8]] = {}  # of each page, where any is restricted

    def restrict(self, spans: Iterable[Span]) -> None:
        for span in spans:
            if span.allocation.is_host_visible and not span.allocation.is_freed:
                wanted = self._current(span.allocation).copy()
                wanted[_pages_of(span)] &= 0 if span.is_write else mmap.PROT_READ
                self._apply(span.allocation, wanted)

    def reset(self, spans: Iterable[Span]) -> None:
        """Lifts every restriction except those for `spans`."""
        for allocation in list(self._protections):
            self.release(allocation)
        self.restrict(spans)

    def release(self, allocation: Allocation, offset: int | None = None) -> None:
        """Unprotects the page at `offset`, or all pages."""
        wanted = self._current(allocation).copy()
        wanted[slice(None) if offset is None else offset // _PAGE] = READ_WRITE
        self._apply(allocation, wanted)

    def _current(self, allocation: Allocation) -> NDArray[np.uint8]:
        known = self._protections.get(allocation)
        return np.full(allocation.page_bytes // _PAGE, READ_WRITE, np.uint8) if known is None else known

    def _apply(self, allocation: Allocation, wanted: NDArray[np.uint8]) -> None:
        is_changed = not np.array_equal(wanted, self._current(allocation))
        if is_changed and not allocation.is_freed:
            starts = [0, *(np.flatnonzero(np.diff(wanted)) + 1).tolist()]
            for start, end in zip(starts, [*starts[1:], wanted.size], strict=True):
                self._host.protect(allocation.address + start * _PAGE, (end - start) * _PAGE, int(wanted[start]))
        self._protections[allocation] = wanted
        if (wanted == READ_WRITE).all():
            del self._protections[allocation]


def _pages_of(span: Span) -> slice:
    """Leaves out a page that is shared with other data where it can, since a system call would fail on that data."""
    low, high = int(span.edges[0]), int(span.edges[-1])
    if high == span.allocation.size:
        high = span.allocation.page_bytes
    first, end = -(-low // _PAGE), high // _PAGE
    return slice(first, end) if first < end else slice(low // _PAGE, -(-high // _PAGE))
