"""One side of a comparison: one architecture's code from one input."""

import re
import shlex
from collections.abc import Iterator
from functools import cached_property
from math import ceil

from msgspec.structs import replace

from inspector.analysis.device.loops.finder import LoopFinder
from inspector.analysis.device.occupancy import BLOCK_SIZES, WARP, occupancy_of
from inspector.analysis.launch.concrete import concrete_launches
from inspector.diff.machine_text import outside_names
from inspector.diff.prove.symbols import Symbols
from inspector.formats.graph import reachable
from inspector.formats.names import parse_name
from inspector.formats.ptx.module import parse_ptx
from inspector.formats.ptx.outline import nvvm_version
from inspector.model.changes import KernelStats, Level
from inspector.model.findings import Finding, LaunchFails
from inspector.model.program import Inspection, Kernel, Target
from inspector.model.run import Run
from inspector.model.source import Location


class Side:
    def __init__(self, inspection: Inspection, target: Target, is_selection: bool) -> None:
        """`is_selection` says that the target holds only the kernels that `-k` names."""
        self.inspection = inspection
        self.target = target
        self.is_selection = is_selection
        self.kernels = {kernel.symbol: kernel for kernel in target.kernels}
        self.sass = {function.symbol: function for function in target.sass or ()}
        self.digests: dict[str, set[str | None]] = {}  # a library may hold several builds of one kernel
        for kernel in target.kernels:
            self.digests.setdefault(kernel.symbol, set()).add(kernel.code_digest)

    @property
    def run(self) -> Run | None:
        """The program's run, if it was for this architecture."""
        run = self.inspection.run
        return run if run and run.arch in (None, self.target.arch) else None

    def is_kernel(self, symbol: str) -> bool:
        """Also true of a child kernel that -k did not select."""
        function = self.symbols.functions.get(symbol) if self.symbols else None
        return symbol in self.kernels or (function is not None and function.kind == "entry")

    def name(self, symbol: str) -> str:
        return self.kernels[symbol].name if symbol in self.kernels else parse_name(symbol).base

    def title(self, symbol: str) -> str:
        """Its name with scope and template arguments."""
        return self.kernels[symbol].title if symbol in self.kernels else parse_name(symbol).title

    @cached_property
    def symbols(self) -> Symbols | None:
        module = self.target.ptx
        if module is None:
            return None
        if self.inspection.selection and self.target.ptx_text:
            # A report's -k has dropped functions that a pointer or an alias may lead to.
            kept = {function.symbol: function for function in module.functions}  # these know their source lines
            whole = parse_ptx(self.target.ptx_text, self.inspection.name)
            module = replace(whole, functions=tuple(kept.get(f.symbol, f) for f in whole.functions))
        return Symbols(module)

    def kernels_left_out(self, symbol: str) -> list[str]:
        """The kernels that a function launches but that were not read: of a large file, only those of -k are."""
        if not (self.is_selection and self.symbols):
            return []
        return [
            name
            for name in self.symbols.words(symbol)
            if name in self._all_kernels and name not in self.symbols.functions
        ]

    @cached_property
    def _all_kernels(self) -> set[str]:
        return {kernel.symbol for kernel in self.inspection.kernels}

    @cached_property
    def sass_mentions(self) -> dict[str, list[str]]:
        """The symbols that each function refers to. In relocatable code these include its callees."""
        return {symbol: outside_names(function) for symbol, function in self.sass.items()}

    def functions(self, level: Level) -> list[str]:
        """The kernels in source order, then the other functions. With -k, only the functions that are reached."""
        if level == "ptx" and self.symbols:
            others = [symbol for symbol, function in self.symbols.functions.items() if function.kind == "func"]
            if self.is_selection:
                reached = set(reachable(self.kernels, self.symbols.mentions))
                others = [symbol for symbol in self.symbols.functions if symbol in reached]
        else:
            others = list(self.sass)
            if self.is_selection:
                reached = set(reachable(self.kernels, lambda symbol: self.sass_mentions.get(symbol, ())))
                others = [symbol for symbol in others if symbol in reached]
        return list(dict.fromkeys([*self.kernels, *others]))

    def body_lines(self, symbol: str) -> list[str]:
        """A kernel's source lines, or else its PTX, without its name."""
        kernel, ptx = self.kernels[symbol], self.symbols.functions.get(symbol) if self.symbols else None
        function = next((each for each in self.inspection.functions if each.at == kernel.at), None)
        if function:
            places = (Location(function.at.file, line) for line in range(function.first_line, function.last_line + 1))
            return [re.sub(rf"\b{re.escape(kernel.name)}\b", "", self.source.get(at, "")) for at in places]
        return [str(instruction).replace(symbol, "") for instruction in ptx.instructions] if ptx else []

    @cached_property
    def findings(self) -> list[Finding] | None:
        """Those that apply to this side's kernels and architecture. None for a built file, which has no findings."""
        if self.inspection.binary:
            return None
        return [
            finding
            for finding in self.inspection.findings
            if not (self.is_selection and finding.symbols and self.kernels.keys().isdisjoint(finding.symbols))
            and not (isinstance(finding, LaunchFails) and finding.archs and self.target.arch not in finding.archs)
        ]

    def stats(self, symbol: str) -> KernelStats:
        ptx = self.symbols.functions.get(symbol) if self.symbols else None
        sass = self.sass.get(symbol)
        stats = KernelStats(
            ptx_instructions=len(ptx.instructions) if ptx else None,
            sass_instructions=len(sass.instructions) if sass else None,
        )
        kernel = self.kernels.get(symbol)
        if kernel is None:
            return stats
        return replace(
            stats,
            registers=kernel.registers,
            shared_bytes=kernel.shared_bytes,
            stack_bytes=kernel.stack_bytes,
            spill_bytes=None if kernel.spill_stores is None else kernel.spill_stores + (kernel.spill_loads or 0),
            code_bytes=kernel.code_bytes,
            findings=None if self.findings is None else tuple(f for f in self.findings if symbol in f.symbols),
        )

    def stats_by_launch(self, symbol: str) -> list[KernelStats]:
        """One record for each block size that the kernel is launched with, or for an assumed size."""
        stats, kernel = self.stats(symbol), self.kernels.get(symbol)
        if kernel is None:
            return [stats]
        found = sorted(_iter_launched(stats, kernel, self.inspection), key=lambda each: each.is_block_assumed)
        found = [each for each in dict.fromkeys(found) if each.is_block_assumed == found[0].is_block_assumed]
        if occupancy := occupancy_of(kernel, self.target.arch):
            for index, each in enumerate(found):
                residency = occupancy.resident(each.threads or 1, each.dynamic_shared_bytes)
                warps = residency.blocks * ceil((each.threads or 1) / WARP)
                found[index] = replace(
                    each,
                    blocks_per_sm=residency.blocks,
                    occupancy=warps / occupancy.limits.warps,
                    limited_by=residency.limited_by,
                    blocks_by_size=tuple(
                        (size, occupancy.resident(size, each.dynamic_shared_bytes).blocks)
                        for size in BLOCK_SIZES
                        if size <= max(occupancy.launch_bound or size, WARP)
                    ),
                )
        return found

    @cached_property
    def loop_finder(self) -> LoopFinder:
        return LoopFinder(self.inspection.source_loops, self.source_files)

    @cached_property
    def source_files(self) -> set[str]:
        return {file.name for file in self.inspection.files}

    @cached_property
    def source(self) -> dict[Location, str]:
        return {
            Location(file.name, number): line.text.strip()
            for file in self.inspection.files
            for number, line in enumerate(file.lines, start=1)
            if line.role != "blank"
        }


def _iter_launched(stats: KernelStats, kernel: Kernel, inspection: Inspection) -> Iterator[KernelStats]:
    for launch in concrete_launches(inspection, kernel, None):
        yield replace(
            stats,
            block=launch.block,
            is_block_assumed=launch.block_origin == "picked" and not kernel.required_block,
            dynamic_shared_bytes=launch.shared_bytes,
            assumed=tuple(premise.sentence for premise in (*launch.block_premises, *launch.shared_premises)),
        )
    # A launch that fails because its block no longer fits is the worst loss of occupancy.
    for site in inspection.launches:
        shape = site.geometry
        if site.verdict == "fails" and kernel.symbol in site.symbols and shape and shape.threads:
            yield replace(stats, block=tuple(filter(None, shape.block)), dynamic_shared_bytes=shape.shared_bytes or 0)


def is_other_compiler(old: Side, new: Side) -> bool:
    versions = {nvvm_version(side.target.ptx_text or "") for side in (old, new)}
    return old.target.arch != new.target.arch or len(versions) > 1 or old.inspection.compiler != new.inspection.compiler


def labels(old: Side, new: Side, name_arch: bool) -> tuple[str, str]:
    """A label for each side, made of what differs between them: file, toolkit, flags and architecture."""
    one, other = old.inspection, new.inspection
    parts: list[tuple[str, str]] = []
    if one.name != other.name:
        parts.append((one.name, other.name))
    if one.compiler and other.compiler and one.compiler != other.compiler:
        parts.append((f"nvcc {one.compiler}", f"nvcc {other.compiler}"))
    if one.compiler and other.compiler and set(one.flags) != set(other.flags):
        parts.append((_own_flags(one, other), _own_flags(other, one)))
    if old.target.arch != new.target.arch or name_arch:
        parts.append((str(old.target.arch), str(new.target.arch)))
    return ", ".join(a for a, _ in parts) or "old", ", ".join(b for _, b in parts) or "new"


def _own_flags(inspection: Inspection, other: Inspection) -> str:
    return shlex.join(flag for flag in inspection.flags if flag not in other.flags) or "no extra flags"
