"""The totals of each launch, for the kernel and for each source line."""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.analysis.accesses.finder import kernel_accesses
from inspector.analysis.accesses.records import Access
from inspector.analysis.session import Session
from inspector.model.assumptions import Sizes, sizes_text
from inspector.model.coverage import Coverage
from inspector.model.profile import Amount, Metric, Profile, Totals, excess_of
from inspector.model.program import Inspection, Kernel, Target
from inspector.model.source import Location
from inspector.render.blocks import Block, Cell, Group, Table, Text
from inspector.render.coverage import gap_text
from inspector.render.views.device.memory import NOT_SIMULATED
from inspector.render.views.device.memory_words import access_assumptions, access_sentences
from inspector.render.views.device.phrases import NO_CODE
from inspector.render.views.device.roofline import iter_roofline, named_gpu
from inspector.render.views.names import short_names
from inspector.render.views.targets import for_each_target
from inspector.render.words import assumptions_line, count, line_text, sentences

_HEADERS: dict[Metric, str] = {
    "warp_instructions": "Instructions",
    "global_sectors": "Sectors",
    "excess_sectors": "Excess sectors",
    "shared_wavefronts": "Wavefronts",
    "excess_wavefronts": "Excess wavefronts",
    "divergent_branches": "Divergent branches",
    "flops": "FLOPs",
    "bytes_read": "Bytes read",
    "bytes_written": "Bytes written",
}
_EXCESSES: dict[bool, tuple[Metric, Metric, str]] = {
    True: ("excess_sectors", "global_sectors", "sector"),
    False: ("excess_wavefronts", "shared_wavefronts", "wavefront"),
}
_MOST_LINES = 15
_LEGEND = (
    "Instructions are SASS instructions, counted once per warp. Sectors are those of global memory and wavefronts "
    "those of shared memory; the excess is what exceeds the ideal. Bytes are distinct bytes of global memory. An "
    "inlined function counts for the line that calls it. Lines are ranked by their excess, then by their instructions."
)


class ShownProfile(NamedTuple):
    at: Location | None
    grid: Sizes
    block: Sizes
    profile: Profile
    coverage: Coverage
    assumed: list[str]
    accesses: tuple[Access, ...] = ()


def shown_profiles(inspection: Inspection, target: Target, kernel: Kernel) -> list[ShownProfile]:
    """Those that were taken with a run's data replace the others."""
    with_data = [
        ShownProfile(each.at, each.grid, each.block, each.profile, each.coverage, [])
        for each in inspection.data_profiles
        if (each.symbol, each.arch) == (kernel.symbol, target.arch)
    ]
    shown = []
    for each in [] if with_data else kernel_accesses(Session.of(inspection), target, kernel):
        launch, assumed = each.launch, access_assumptions(each, each.accesses)
        if each.skips_slow_paths:
            assumed.append("Assumed: no division or square root takes its slow path.")
        shown.append(
            ShownProfile(launch.at, launch.grid, launch.block, each.profile, each.coverage, assumed, each.accesses)
        )
    return with_data or shown


def profile_view(inspection: Inspection) -> list[Block]:
    return for_each_target(inspection, "Profile", lambda target: _iter_target(inspection, target))


def profile_section(inspection: Inspection) -> list[Block]:
    return profile_view(inspection) if any(target.ptx or target.sass for target in inspection.targets) else []


def _iter_target(inspection: Inspection, target: Target) -> Iterator[Block]:
    if not (target.ptx or target.sass):
        yield NO_CODE
        return
    names = short_names(inspection.kernels)
    for kernel in target.kernels:
        launches = shown_profiles(inspection, target, kernel)
        blocks = tuple(block for shown in launches for block in _iter_launch(inspection, target, shown))
        yield Group(f"`{names[kernel.symbol]}`", blocks or (NOT_SIMULATED,), symbol=kernel.symbol)
    yield Text(sentences(_LEGEND, named_gpu(inspection, target).remark), "muted")


def _iter_launch(inspection: Inspection, target: Target, shown: ShownProfile) -> Iterator[Block]:
    profile, file = shown.profile, inspection.name
    yield from _iter_conclusion(shown)
    metrics = [metric for metric in _HEADERS if profile.totals[metric] != (0, 0)]
    lines = profile.ranked_lines
    rows = [_row("Kernel", profile.totals, metrics), *(_row(*line, metrics) for line in lines[:_MOST_LINES])]
    yield Table(("Line", *(_HEADERS[metric] for metric in metrics)), tuple(rows))
    yield from iter_roofline(profile, named_gpu(inspection, target).peaks)
    sizes = f"grid = {sizes_text(shown.grid)} and block = {sizes_text(shown.block)}"
    launched = f"Launched on {line_text(shown.at, file)} with {sizes}." if shown.at else ""
    rest = f"`--json` has all {len(lines):,} lines." if len(lines) > _MOST_LINES else ""
    yield Text(sentences(launched, _exactness(shown, inspection), assumptions_line(shown.assumed), rest), "muted")


def _iter_conclusion(shown: ShownProfile) -> Iterator[Block]:
    """Names the line with the most excess, and says what to do about its worst access."""
    profile = shown.profile
    for at, totals in profile.ranked_lines[:1]:
        if not excess_of(totals):
            continue
        is_global = totals["excess_sectors"].least >= totals["excess_wavefronts"].least
        excess, total, noun = _EXCESSES[is_global]
        share = totals[excess].least / profile.totals[total].least
        text = f"This line has the most excess: {count(totals[excess].least, noun)}"
        own = (each for each in shown.accesses if each.site.at == at and (each.site.space == "global") == is_global)
        worst = max(own, key=lambda access: (access.total_excess, access.excess), default=None)
        details = access_sentences(worst) if worst else ()
        yield Text(sentences(f"{text}, {share:.0%} of the kernel's {noun}s.", *details), "warning", at)


def _exactness(shown: ShownProfile, inspection: Inspection) -> str:
    coverage, blocks = shown.coverage, count(shown.coverage.total_blocks, "block")
    if shown.profile.is_exact and coverage.is_whole:
        return "The counts are exact: every block was simulated."
    if shown.profile.is_exact:
        return f"The counts are exact: {coverage.blocks:,} of {blocks} were simulated, and the rest are provably alike."
    sampled = [f"{coverage.blocks:,} of {blocks}"] if coverage.blocks < coverage.total_blocks else []
    sampled += ["some iterations of long loops"] if coverage.first_gap("loop") else []
    extrapolated = f"The counts are extrapolated from {' and '.join(sampled)}." if sampled else ""
    totals = shown.profile.totals.values()
    if all(amount.least == amount.most for amount in totals):
        return extrapolated or "The distinct bytes are estimated."
    gap = coverage.first_gap("budget", "fault", "unsupported", "branch", "address")
    gap = gap or (coverage.first_gap("loop") if any(amount.most is None for amount in totals) else None)
    reason = gap_text(gap, inspection.name) if gap else "run-time values decide which instructions execute"
    advice = " `--run` uses the program's data." if gap and gap.kind in ("branch", "address") else ""
    return sentences(extrapolated, f"Some counts are ranges, because {reason}.{'' if inspection.run else advice}")


def _row(label: Cell, totals: Totals, metrics: list[Metric]) -> tuple[Cell, ...]:
    return label, *(_cell(totals[metric]) for metric in metrics)


def _cell(amount: Amount) -> Cell:
    if amount.most is None:
        return f"≥ {amount.least:,}" if amount.least else None
    return f"{amount.least:,} to {amount.most:,}" if amount.value is None else amount.value
