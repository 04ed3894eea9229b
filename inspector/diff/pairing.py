"""Matches the functions of the old side with those of the new side."""

from collections.abc import Callable, Collection, Hashable, Sequence

from inspector.diff.prove.symbols import stable_names
from inspector.diff.sequences import Pair
from inspector.formats.names import parse_name


def pair_symbols(
    old: Sequence[str], new: Sequence[str], old_kernels: Collection[str], new_kernels: Collection[str]
) -> list[Pair[str]]:
    """The pairs follow the new side's order, and the removed functions come last."""
    partners: dict[str, str] = {}  # each new symbol's old one

    def pair_by(old_key: Callable[[str], Hashable], new_key: Callable[[str], Hashable]) -> None:
        taken = set(partners.values())
        olds = _unique([symbol for symbol in old if symbol not in taken], lambda s: (s in old_kernels, old_key(s)))
        news = _unique([symbol for symbol in new if symbol not in partners], lambda s: (s in new_kernels, new_key(s)))
        partners.update({symbol: olds[key] for key, symbol in news.items() if key in olds})

    pair_by(stable_names(old).get, stable_names(new).get)
    pair_by(_title, _title)  # its parameters changed, and with them its symbol
    if len(old_kernels) == len(new_kernels) == 1:
        partners[next(iter(new_kernels))] = next(iter(old_kernels))
    taken = set(partners.values())
    return [*((partners.get(s), s) for s in new), *((s, None) for s in old if s not in taken)]


def _title(symbol: str) -> str:
    return parse_name(symbol).title


def _unique(symbols: Sequence[str], key: Callable[[str], Hashable]) -> dict[Hashable, str]:
    groups: dict[Hashable, list[str]] = {}
    for symbol in symbols:
        groups.setdefault(key(symbol), []).append(symbol)
    return {key: group[0] for key, group in groups.items() if len(group) == 1}
