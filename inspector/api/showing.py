"""Turns an Inspection into the blocks that the options of `show` ask for."""

from collections.abc import Callable

from msgspec.structs import replace

from inspector.analysis.selection import select_kernels
from inspector.api.options import OUTPUT_VIEW
from inspector.errors import InputError
from inspector.model.capture import HOST_STAGES, Depth, Stage
from inspector.model.program import Inspection
from inspector.model.record import Record
from inspector.model.run import Run
from inspector.model.source import LineRange
from inspector.render.blocks import Block
from inspector.render.views.choice import depth_for, needs_cubin, view_blocks
from inspector.render.views.excerpt import Excerpt
from inspector.render.views.run import output_view

_BY_KERNEL = ("stub", "params", "resources", "occupancy", "loops", "memory", "profile", "pipeline", "threads")
_OF_DEVICE_CODE = {"ptx", "sass", "resources"}
_BY_LINE = ("memory",)


class ShowOptions(Record):
    views: tuple[str, ...]
    lines: tuple[LineRange, ...] = ()
    with_source: bool = False
    explain: bool = False

    @property
    def depth(self) -> Depth:
        return max(map(depth_for, self.views))

    @property
    def assembles(self) -> bool:
        return any(map(needs_cubin, self.views))

    @property
    def skipped_stages(self) -> frozenset[Stage]:
        """The build's steps that these views do not need. `--lines` can select a kernel's resources by its launch."""
        if not set(self.views) <= _OF_DEVICE_CODE or (self.lines and "resources" in self.views):
            return frozenset()
        return HOST_STAGES if "sass" in self.views else HOST_STAGES | {"disassemble"}

    def blocks(self, inspection: Inspection, run: Callable[[], Run] | None = None) -> list[Block]:
        """`run` is passed only if the user has allowed the program to run."""
        excerpt = Excerpt(inspection, self.lines)
        blocks: list[Block] = []
        for name in self.views:
            if name != OUTPUT_VIEW:
                view = excerpt.cut(view_blocks(name, _subject(excerpt, name)))
                view = excerpt.rows(view) if name in _BY_LINE else view
                blocks += excerpt.commented(view, with_source=self.with_source, explain=self.explain)
            elif run is None:
                raise InputError(f"--view {OUTPUT_VIEW} runs the program. Add --run if you trust it.")
            elif not inspection.failed:
                blocks += output_view(run())
        return blocks


def _subject(excerpt: Excerpt, view: str) -> Inspection:
    """Applies `--lines`. Per-kernel views keep the kernels that those lines define or launch."""
    narrowed = excerpt.narrowed()
    if not excerpt.ranges or view not in _BY_KERNEL or narrowed.failed:
        return narrowed
    named = {symbol for function in narrowed.functions for fate in function.device for symbol in fate.symbols}
    launched = {symbol for launch in narrowed.launches for symbol in launch.symbols}
    if not (symbols := [kernel.symbol for kernel in narrowed.kernels if kernel.symbol in named | launched]):
        raise InputError(f"--view {view} shows kernels, but the --lines given do not define or launch one.")
    # A kernel's results depend on its launches, including those outside the lines.
    whole = excerpt.inspection
    launches = tuple(each for each in whole.launches if excerpt.has(each.at) or launched.isdisjoint(each.symbols))
    return select_kernels(replace(whole, launches=launches), symbols)
