"""Sparse per-byte bookkeeping for observers. Its cost follows the memory that is touched, not the region's size.

Once it has grown large, it is compressed, and the parts that are used again are restored. Most kernels pass over
their data once and leave very regular entries, so this keeps a run's memory near the size of its data.
"""

import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inspector.sim.values import Indexes

_PAGE_BITS = 10
_SLAB_BITS = 6  # so many bits of a page's number lie within the unit that is compressed
_RESIDENT_CELLS = 1 << 21


class _Slab(NamedTuple):
    pages: Indexes
    cell_size: int
    columns: dict[str, bytes]  # the compressed differences between neighbouring entries


class Shadow:
    """Named columns with an entry for each cell. A cell has `cell_size` bytes, which shrinks to the smallest access."""

    def __init__(self, **dtypes: type) -> None:
        self.cell_size = 4
        self._dtypes = dtypes
        self._slabs: dict[int, _Slab] = {}
        self._most_cells = _RESIDENT_CELLS
        self._clear()

    def _clear(self) -> None:
        self.columns: dict[str, NDArray[Any]] = {name: np.zeros(0, dtype) for name, dtype in self._dtypes.items()}
        self._pages = np.array([np.iinfo(np.intp).max])  # sorted, with a sentinel
        self._rows = np.zeros(1, np.intp)  # where each page's cells are
        self._capacity = 0  # pages

    @property
    def _page_cells(self) -> int:
        return (1 << _PAGE_BITS) // self.cell_size

    def cells(self, positions: Indexes, size: int) -> Indexes:
        """The cells of accesses of `size` bytes, access by access. The columns may be replaced meanwhile."""
        finest = size & -size
        if finest < self.cell_size:
            self._split_cells(finest)
        if self._pages.size * self._page_cells > self._most_cells:
            self._compress()
        pages = positions >> _PAGE_BITS
        found = np.searchsorted(self._pages, pages)
        if (is_new := self._pages[found] != pages).any():
            self._add_pages(pages[is_new])
            found = np.searchsorted(self._pages, pages)
        places = (self._rows[found] << _PAGE_BITS) | (positions & ((1 << _PAGE_BITS) - 1))
        first: Indexes = places >> (self.cell_size.bit_length() - 1)
        return first if size == self.cell_size else (first[:, None] + np.arange(size // self.cell_size)).ravel()

    def _split_cells(self, cell_size: int) -> None:
        parts, self.cell_size = self.cell_size // cell_size, cell_size
        self.columns = {name: np.repeat(column, parts) for name, column in self.columns.items()}

    def _add_pages(self, pages: Indexes) -> None:
        new = np.unique(pages[np.diff(pages, prepend=pages[0] - 1) != 0])
        numbers = self._slabs.keys() & (new >> _SLAB_BITS).tolist() if self._slabs else ()
        slabs = [self._slabs.pop(number) for number in numbers]
        if slabs:
            new = np.unique(np.concatenate([new, *(slab.pages for slab in slabs)]))
        used, places = self._pages.size - 1, np.searchsorted(self._pages, new)
        self._pages = np.insert(self._pages, places, new)
        self._rows = np.insert(self._rows, places, np.arange(used, used + new.size))
        if used + new.size > self._capacity:
            self._capacity = 4 * (used + new.size)
            for name, column in self.columns.items():
                grown = self.columns[name] = np.zeros(self._capacity * self._page_cells, column.dtype)
                if column.any():  # a column that is never written then takes no memory
                    grown[: used * self._page_cells] = column[: used * self._page_cells]
        for slab in slabs:
            self._restore(slab)

    def _compress(self) -> None:
        pages = self._pages[:-1]
        starts = np.flatnonzero(np.diff(pages >> _SLAB_BITS)) + 1
        used = {name: column.reshape(-1, self._page_cells) for name, column in self.columns.items() if column.any()}
        for own, rows in zip(np.split(pages, starts), np.split(self._rows[:-1], starts), strict=True):
            entries = ((name, column[rows].ravel()) for name, column in used.items())
            columns = {name: zlib.compress(np.diff(e, prepend=e.dtype.type(0)).data, 1) for name, e in entries}
            self._slabs[int(own[0]) >> _SLAB_BITS] = _Slab(own, self.cell_size, columns)
        self._clear()

    def _restore(self, slab: _Slab) -> None:
        """Memory that is used again raises the limit, so that scattered accesses do not compress it over and over."""
        rows = self._rows[np.searchsorted(self._pages, slab.pages)]
        for name, packed in slab.columns.items():
            column = self.columns[name]
            entries = np.frombuffer(zlib.decompress(packed), column.dtype).cumsum(dtype=column.dtype)
            entries = entries.repeat(slab.cell_size // self.cell_size)
            column.reshape(-1, self._page_cells)[rows] = entries.reshape(rows.size, -1)
        self._most_cells += rows.size * self._page_cells
