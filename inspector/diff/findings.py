"""Which findings of the new side the old side lacks."""

from collections.abc import Callable, Hashable, Mapping

from inspector.diff.side import Side
from inspector.model.findings import Finding


def new_findings(old: Side, new: Side, renamed: Mapping[str, str]) -> tuple[Finding, ...] | None:
    """None if only one side has the source that findings come from. `renamed` maps old symbols to new ones.

    A finding is matched first by the text of its line and then by its kind and kernel alone, so that one which only
    moved, or whose line was edited, is not new.
    """
    if old.findings is None or new.findings is None:
        return None

    def by_kernel(side: Side, finding: Finding) -> Hashable:
        symbols = (renamed.get(symbol, symbol) if side is old else symbol for symbol in finding.symbols)
        return finding.kind, frozenset(symbols).intersection(renamed.values())

    def by_line(side: Side, finding: Finding) -> Hashable:
        return by_kernel(side, finding), finding.at and side.source.get(finding.at)

    olds, news = list(old.findings), list(new.findings)
    keys: list[Callable[[Side, Finding], Hashable]] = [by_line, by_kernel]
    for key in keys:
        for finding in list(news):
            if match := next((each for each in olds if key(old, each) == key(new, finding)), None):
                olds.remove(match)
                news.remove(finding)
    return tuple(news)
