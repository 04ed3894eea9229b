"""Sparse per-byte bookkeeping for observers. Its cost follows the memory that is touched, not the region's size."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from inspector.sim.values import Indexes

_PAGE_BITS = 10


class Shadow:
    """Named columns with an entry for each cell. A cell has `cell_size` bytes, which shrinks to the smallest access."""

    def __init__(self, **dtypes: type) -> None:
        self.cell_size = 4
        self.columns: dict[str, NDArray[Any]] = {name: np.zeros(0, dtype) for name, dtype in dtypes.items()}
        self._pages = np.array([np.iinfo(np.intp).max])  # sorted, with a sentinel
        self._rows = np.zeros(1, np.intp)  # where each page's cells are
        self._capacity = 0  # pages

    def cells(self, positions: Indexes, size: int) -> Indexes:
        """The cells of accesses of `size` bytes, access by access. The columns may be replaced meanwhile."""
        finest = size & -size
        if finest < self.cell_size:
            self._split_cells(finest)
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
        used, places = self._pages.size - 1, np.searchsorted(self._pages, new)
        self._pages = np.insert(self._pages, places, new)
        self._rows = np.insert(self._rows, places, np.arange(used, used + new.size))
        if used + new.size > self._capacity:
            self._capacity = 4 * (used + new.size)
            for name, column in self.columns.items():
                grown = self.columns[name] = np.zeros((self._capacity << _PAGE_BITS) // self.cell_size, column.dtype)
                if column.any():  # a column that is never written then takes no memory
                    kept = (used << _PAGE_BITS) // self.cell_size
                    grown[:kept] = column[:kept]
