"""`--pair`: comparing kernels that have different names."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from inspector.analysis.selection import is_named, select_kernels
from inspector.diff.side import Side
from inspector.errors import InputError
from inspector.model.changes import KernelChange, Transition
from inspector.model.program import Kernel

NamedPair = tuple[str, str]
_LISTED = 4


def iter_paired_sides(old: Side, new: Side, names: Sequence[NamedPair]) -> Iterator[tuple[Side, Side]]:
    """Yields sides of one kernel each. Instantiations of two templates are paired by their template arguments."""
    for pair in dict.fromkeys(names):
        olds, news = _named(old, pair[0]), _named(new, pair[1])
        found = [(a, b) for a in olds for b in news if len(olds) == len(news) == 1 or _have_same_arguments(a, b)]
        if not found or any(len(set(side)) < len(found) for side in zip(*found, strict=True)):
            name, kernels = (pair[0], olds) if len(olds) > 1 else (pair[1], news)
            titles = [kernel.title for kernel in kernels]
            ways = titles if len(set(titles)) == len(titles) else [kernel.symbol for kernel in kernels]
            listed = ", ".join(ways if len(ways) <= _LISTED else [*ways[:_LISTED], "..."])
            raise InputError(f"--pair {'='.join(pair)}: {name!r} matches {len(ways)} kernels. Name one: {listed}.")
        yield from ((_with_only(old, before), _with_only(new, after)) for before, after in found)


def _named(side: Side, name: str) -> list[Kernel]:
    found = [kernel for kernel in side.kernels.values() if is_named(kernel.symbol, name)]
    if not found:
        select_kernels(replace(side.inspection, targets=(side.target,)), [name])  # for its error, which lists them
    return found


def _have_same_arguments(old: Kernel, new: Kernel) -> bool:
    return old.title.partition("<")[1:] == new.title.partition("<")[1:]


def _with_only(side: Side, kernel: Kernel) -> Side:
    kernels = tuple(each for each in side.target.kernels if each.symbol == kernel.symbol)
    return Side(side.inspection, replace(side.target, kernels=kernels), is_selection=True)


def merge_steps(pairs: Sequence[Transition], others: Transition | None) -> Transition:
    """Merges the steps into one, with the named pairs first. `others` has the kernels that pair by name."""
    kernels = {_symbols(kernel): kernel for step in pairs for kernel in step.kernels}
    olds, news = ({symbols[side] for symbols in kernels if all(symbols)} for side in (0, 1))
    by_name = others.kernels if others else ()
    for kernel in by_name:
        old, new = _symbols(kernel)
        is_namesake = old and new and not kernel.old_title
        if is_namesake or not ((old and old in olds) or (new and new in news)):
            kernels.setdefault((old, new), kernel)
    if others:  # a function that just one kernel of a pair calls is neither added nor removed
        lone = {_symbols(kernel) for kernel in by_name}
        kernels = {symbols: kernel for symbols, kernel in kernels.items() if all(symbols) or symbols in lone}
    raw = None if pairs[0].raw is None else "".join(step.raw or "" for step in pairs)
    step = replace(others or pairs[0], kernels=tuple(kernels.values()), raw=raw)
    if step.new_findings is not None:
        of_host = (finding for finding in step.new_findings if not finding.symbols)
        of_kernels = (finding for kernel in step.kernels for finding in kernel.new_findings)
        step = replace(step, new_findings=tuple(dict.fromkeys((*of_kernels, *of_host))))
    if others or len(pairs) > 1 or step.old.label != "old":
        return step
    only = step.kernels[0]
    return replace(
        step, old=replace(step.old, label=only.old_title or only.title), new=replace(step.new, label=only.title)
    )


def _symbols(kernel: KernelChange) -> tuple[str | None, str | None]:
    return kernel.old_symbol, kernel.new_symbol
