"""A kernel's accesses under each of its launches, a row for each line and cost."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from inspector.analysis.accesses.advice import Advice, Adviser
from inspector.analysis.accesses.arrays import NAMELESS, Arrays
from inspector.analysis.accesses.causes import Causes, Spacing
from inspector.analysis.accesses.costs import Cost
from inspector.analysis.accesses.requests import Request, Site, Unknown
from inspector.analysis.accesses.sampling import THOROUGH, Effort, Sample
from inspector.analysis.accesses.widths import Unmerged, find_unmerged
from inspector.analysis.launch.concrete import ConcreteLaunch, concrete_launches
from inspector.analysis.launch.following import evaluator_launch
from inspector.cxx.subscripts import references_on
from inspector.ir.evaluator.evaluator import Evaluator
from inspector.ir.evaluator.inputs import Pointer
from inspector.lift.ptx.references import References
from inspector.model.program import Inspection, Kernel, Target
from inspector.model.record import Record
from inspector.model.source import Location

_OLDEST_FOLLOWED_SASS = 70
_MOST_LAUNCHES = 4  # of one kernel
_FROM_PTX = "Access widths come from the PTX; ptxas may still merge shared-memory accesses."


class Access(Record):
    """The requests of one line that have one cost."""

    request: Request  # the first of them
    expression: str | None
    cost: Cost | None
    unknown: Unknown | None
    assumed: tuple[str, ...]
    spacing: Spacing | None = None
    advice: Advice | None = None
    unmerged: Unmerged | None = None

    @property
    def site(self) -> Site:
        return self.request.site

    @property
    def excess(self) -> float:
        return self.cost.actual / self.cost.ideal if self.cost else 0


class LaunchAccesses(Record):
    launch: ConcreteLaunch
    accesses: tuple[Access, ...]
    unreached: tuple[Location, ...]  # lines whose accesses no followed thread made
    stopped: str | None
    steps: int


class AccessFinder:
    """For one architecture."""

    def __init__(self, inspection: Inspection, target: Target) -> None:
        self._inspection, self._target = inspection, target
        self._files = {file.name: file for file in inspection.files}
        self._references = References(target.ptx) if target.ptx else None
        followed = target.sass if target.arch.number >= _OLDEST_FOLLOWED_SASS else None
        self._sass = {function.symbol: function for function in followed or ()}

    @cached_property
    def _ptx(self) -> Evaluator | None:
        return Evaluator(self._target.ptx) if self._target.ptx else None

    def of(self, kernel: Kernel, effort: Effort = THOROUGH) -> list[LaunchAccesses]:
        """For each distinct launch. Empty where there is no code to follow."""
        symbol = kernel.symbol
        ptx = self._ptx if self._references and symbol in self._references.functions else None
        can_follow_sass = symbol in self._sass and kernel.has_params and kernel.param_base is not None
        sass = Evaluator((self._sass[symbol], kernel)) if can_follow_sass else None
        code = ptx.function(symbol) if ptx else None
        launches = concrete_launches(self._inspection, kernel, code) if ptx or sass else []
        distinct = {(c.grid, c.block, tuple((a.value, a.offset) for a in c.arguments)): c for c in reversed(launches)}
        arrays = Arrays(self._inspection, self._target, kernel, self._references)
        chosen = list(reversed(distinct.values()))[:_MOST_LAUNCHES]
        return [self._launch(concrete, sass, ptx, arrays, effort) for concrete in chosen]

    def _launch(
        self, concrete: ConcreteLaunch, sass: Evaluator | None, ptx: Evaluator | None, arrays: Arrays, effort: Effort
    ) -> LaunchAccesses:
        has_struct = any(argument.kind == "other" for argument in concrete.arguments)
        code = ptx.function(concrete.symbol) if ptx and has_struct else None
        launch, picked = evaluator_launch(concrete, code, picks_members=True)
        placed = zip(concrete.arguments, launch.arguments, strict=True)
        launch = launch._replace(arguments=[Pointer(a.name, a.offset) if a.offset else given for a, given in placed])
        assumed = (*concrete.assumed, *picked, *([] if sass else [_FROM_PTX]))

        def follow(evaluator: Evaluator) -> tuple[Sample, list[Access]]:
            sample = Sample(evaluator, launch, concrete, arrays, frozenset(self._files), effort)
            return sample, list(self._iter_accesses(sample, arrays, assumed))

        evaluator = sass or ptx
        assert evaluator
        sample, accesses = follow(evaluator)
        if sass and ptx and any(access.unknown == "computation" for access in accesses):
            accesses = _filled_in(accesses, follow(ptx)[1])
        places = sample.unreached - {access.site.at for access in accesses}
        accesses.sort(key=lambda access: (access.site.at or Location("", 0), access.site.kind != "load"))
        return LaunchAccesses(
            concrete, tuple(accesses), tuple(sorted(filter(None, places))), sample.stopped, sample.steps
        )

    def _iter_accesses(self, sample: Sample, arrays: Arrays, assumed: tuple[str, ...]) -> Iterator[Access]:
        causes, adviser, unmerged = Causes(sample), Adviser(sample), find_unmerged(sample)
        for site, requests in _by_site(sample).items():
            expression = self._expression(requests[0], arrays)
            for (cost, unknown), request in _by_cost(requests).items():
                is_costly = bool(cost and cost.actual > cost.ideal)
                yield Access(
                    request,
                    expression,
                    cost,
                    unknown,
                    (*assumed, *site.array.assumed),
                    causes.spacing(request, wants_names=is_costly) if cost else None,
                    adviser.advise(request, cost) if cost and is_costly else None,
                    unmerged.pop(site, None),
                )

    def _expression(self, request: Request, arrays: Arrays) -> str | None:
        """As the line spells it, where only one of its expressions can be meant."""
        site, frames = request.site, request.operation.instruction.origin
        name, file = site.array.name, self._files.get(site.at.file) if site.at else None
        lines = file.lines[site.at.line - 1 : site.at.line] if file and site.at else ()
        fitting = [r for line in lines for r in references_on(line.text) if site.kind in r.kinds]
        meant = [r for r in fitting if r.root == name]
        # Another name may point into the array. But what a library's function is given may be anything.
        if not meant and (site.kind == "atomic" or (frames and frames[0].at == site.at)):
            spaces = arrays.names
            meant = [r for r in fitting if r.root not in spaces or (not name and spaces[r.root] == site.space)]
        return meant[0].text if len({reference.text for reference in meant}) == 1 else name


def _by_site(sample: Sample) -> dict[Site, list[Request]]:
    """What skipped turns leave unknown says nothing of a line whose other turns were followed."""
    followed = {request.site[:3] for request in sample.counts if request.unknown != "turns"}
    sites = defaultdict(list)
    for request in sample.counts:
        if request.unknown != "turns" or request.site[:3] not in followed:
            sites[request.site].append(request)
    return sites


def _by_cost(requests: list[Request]) -> dict[tuple[Cost | None, Unknown | None], Request]:
    """A warp at the edge of the data has fewer lanes, and says nothing of the pattern."""
    fullest = max(request.lanes for request in requests)
    found: dict[tuple[Cost | None, Unknown | None], Request] = {}
    for request in {(r.places, r.unknown, r.may_join): r for r in reversed(requests) if r.lanes == fullest}.values():
        cost = request.cost_at(request.places) if request.unknown in (None, "lanes") else None
        if cost and (cost.actual == 1 or not request.unknown):  # fewer lanes cannot cost less than 1
            found[cost, None] = request
        else:
            found[None, request.unknown or "rule"] = request
    return dict(sorted(found.items(), key=lambda item: item[0][0] or (0, 0)))


def _filled_in(accesses: list[Access], from_ptx: list[Access]) -> list[Access]:
    """The PTX answers for a line only if it has the SASS's widths there."""

    def on_line(rows: list[Access], site: Site) -> list[Access]:
        return [row for row in rows if row.site[:3] == site[:3]]

    for site in dict.fromkeys(a.site for a in accesses if a.unknown == "computation" and a.site.array == NAMELESS):
        own, others = on_line(accesses, site), on_line(from_ptx, site)
        if {row.site.bytes for row in own} == {row.site.bytes for row in others}:
            accesses = [row for row in accesses if row.site[:3] != site[:3]] + others
    return accesses
