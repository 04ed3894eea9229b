"""What an edit did to the cost of a kernel's memory accesses, and to the work of a launch."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from inspector.analysis.accesses.finder import kernel_accesses
from inspector.analysis.accesses.records import Access, LaunchAccesses
from inspector.analysis.session import Session
from inspector.diff.side import Side
from inspector.diff.summary.line_map import LineMap
from inspector.model.changes import COSTLY_EXCESS, AccessChange, AccessCost, CostChanges, WorkChange
from inspector.model.profile import Metric

_METRICS: tuple[Metric, ...] = ("warp_instructions", "global_sectors", "shared_wavefronts")


def compare_costs(sides: Sequence[Side], symbols: Sequence[str]) -> CostChanges:
    old, new = (
        kernel_accesses(Session.of(side.inspection), side.target, side.kernels[symbol])
        for side, symbol in zip(sides, symbols, strict=True)
    )
    if not (old and new):
        return CostChanges()
    costs = CostChanges(tuple(_iter_access_changes(sides, (old, new))))
    if not _is_same_problem(old[0], new[0]):
        return costs
    assumed = tuple(premise.text for premise in new[0].launch.premises if premise.is_picked)
    return CostChanges(costs.accesses, tuple(_iter_work_changes(old[0], new[0])), assumed)


def _iter_access_changes(sides: Sequence[Side], launches: Sequence[list[LaunchAccesses]]) -> Iterator[AccessChange]:
    """Accesses are matched by their line if both sides have it, and the others by their array."""
    accesses = [[access for launch in own for access in launch.accesses] for own in launches]
    lines = (
        {at: side.source[at] for access in own if (at := access.site.innermost) and at in side.source}
        for side, own in zip(sides, accesses, strict=True)
    )
    line_map = LineMap(next(lines), next(lines))

    def by_array(access: Access) -> Hashable:
        return access.site.space, access.site.kind, access.site.array.name

    def by_line(side: int, access: Access) -> Hashable:
        return by_array(access), line_map.of(side, access.site.innermost)

    on_both = set.intersection(*({by_line(side, access) for access in own} for side, own in enumerate(accesses)))
    groups: defaultdict[Hashable, tuple[list[Access], list[Access]]] = defaultdict(lambda: ([], []))
    for side, own in enumerate(accesses):
        for access in own:
            key = by_line(side, access)
            groups[key if key in on_both else by_array(access)][side].append(access)
    is_complete = not any(launch.is_partial for own in launches for launch in own)
    changes = [_change(*group) for group in groups.values() if is_complete or all(group)]
    yield from _without_moved(list(filter(None, changes)))


def _change(olds: list[Access], news: list[Access]) -> AccessChange | None:
    if any(access.cost is None for access in (*olds, *news)):
        return None
    old, new = (max(own, key=lambda access: access.excess, default=None) for own in (olds, news))
    lower, higher = sorted(access.excess if access else 1 for access in (old, new))
    shown = new or old
    if not shown or higher < COSTLY_EXCESS * lower:
        return None
    old_cost, new_cost = (AccessCost(*each.cost) if each and each.cost else None for each in (old, new))
    site = shown.site
    return AccessChange(site.innermost, site.space, site.kind, site.array.name, old_cost, new_cost)


def _without_moved(changes: list[AccessChange]) -> list[AccessChange]:
    """A cost that leaves one array and appears on another is no change: the array was probably renamed."""
    for gone in [change for change in changes if change.new is None]:
        twins = (c for c in changes if (c.space, c.kind, c.old, c.new) == (gone.space, gone.kind, None, gone.old))
        if twin := next(twins, None):
            changes = [change for change in changes if change is not gone and change is not twin]
    return changes


def _is_same_problem(old: LaunchAccesses, new: LaunchAccesses) -> bool:
    """An example launch might give a thread of each side another amount of work."""
    values = [[argument.value for argument in each.launch.arguments] for each in (old, new)]
    return bool(old.launch.site and new.launch.site) and values[0] == values[1]


def _iter_work_changes(old: LaunchAccesses, new: LaunchAccesses) -> Iterator[WorkChange]:
    for metric in _METRICS:
        before, after = (each.profile.totals[metric].value for each in (old, new))
        if before is not None and after is not None and before != after:
            yield WorkChange(metric, before, after, is_exact=old.profile.is_exact and new.profile.is_exact)
