"""Sequence alignment by a list of keys: the strictest key first, then looser ones within the remaining gaps."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import groupby, pairwise, zip_longest
from typing import TypeVar

from rapidfuzz.distance import Indel

T = TypeVar("T")
Key = Callable[[T], Hashable]  # None matches nothing
Pair = tuple[T | None, T | None]
_LARGEST_TABLE = 40_000_000  # cells; a larger problem is cut in two, which keeps time and memory near linear


def align(old: Sequence[T], new: Sequence[T], keys: Sequence[Key[T]]) -> list[Pair[T]]:
    """Returns every item once, in order, paired with its match or with None."""
    if not (old and new and keys):
        return [*((item, None) for item in old), *((None, item) for item in new)]
    old_keys, new_keys = list(map(keys[0], old)), list(map(keys[0], new))
    if old_keys == new_keys and None not in old_keys:
        return list(zip(old, new, strict=True))
    numbers: dict[Hashable, int] = {}
    left = [0 if key is None else numbers.setdefault(key, len(numbers) + 2) for key in old_keys]
    right = [1 if key is None else numbers.setdefault(key, len(numbers) + 2) for key in new_keys]
    rows: list[Pair[T]] = []
    for (i, j), (next_i, next_j) in pairwise([(-1, -1), *_iter_matches(left, right), (len(old), len(new))]):
        if i >= 0:
            rows.append((old[i], new[j]))
        if next_i - i > 1 or next_j - j > 1:
            rows += align(old[i + 1 : next_i], new[j + 1 : next_j], keys[1:])
    return rows


def side_by_side(rows: Iterable[Pair[T]]) -> Iterator[Pair[T]]:
    """Packs each run of unmatched items into as few rows as possible."""
    for are_lone, run in groupby(rows, key=lambda row: row[0] is None or row[1] is None):
        if are_lone:
            lone = list(run)
            yield from zip_longest(
                [old for old, _ in lone if old is not None], [new for _, new in lone if new is not None]
            )
        else:
            yield from run


def _iter_matches(left: list[int], right: list[int]) -> Iterator[tuple[int, int]]:
    if len(left) * len(right) <= _LARGEST_TABLE:
        for block in Indel.opcodes(left, right).as_matching_blocks():
            yield from ((block.a + step, block.b + step) for step in range(block.size))
        return
    i, j = _cut(left, right)
    yield from _iter_matches(left[:i], right[:j])
    yield from ((i + a, j + b) for a, b in _iter_matches(left[i:], right[j:]))


def _cut(left: list[int], right: list[int]) -> tuple[int, int]:
    """A split point near the middle, preferably at an item that occurs once on each side."""
    in_left, in_right = Counter(left), Counter(right)
    for i in range(len(left) // 2, len(left) * 3 // 4):
        if in_left[left[i]] == in_right[left[i]] == 1:
            return i, right.index(left[i])
    return len(left) // 2, len(right) // 2
