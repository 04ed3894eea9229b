"""Guesses which removed kernel or file became which added one. Like git, it goes by the lines that they share."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypeVar

_MIN_SIMILARITY = 0.6
_Key = TypeVar("_Key")


def find_renames(removed: Mapping[_Key, Iterable[str]], added: Mapping[_Key, Iterable[str]]) -> dict[_Key, _Key]:
    """Maps each added key to the removed one with the most similar lines. No key is used twice."""
    olds, news = ({key: _weights(lines) for key, lines in side.items()} for side in (removed, added))
    scored = [(_similarity(olds[old], news[new]), old, new) for old in olds for new in news]
    renames: dict[_Key, _Key] = {}
    for score, old, new in sorted(scored, key=lambda each: -each[0]):
        if score >= _MIN_SIMILARITY and new not in renames and old not in renames.values():
            renames[new] = old
    return renames


def _weights(lines: Iterable[str]) -> Counter[str]:
    """A line weighs as much as it is long, so that braces count for little."""
    return Counter({line: count * len(line) for line, count in Counter(map(str.strip, lines)).items()})


def _similarity(old: Counter[str], new: Counter[str]) -> float:
    return (old & new).total() / max(old.total(), new.total(), 1)
