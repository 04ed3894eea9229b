"""Compares two builds function by function: by PTX if both have it, otherwise by machine code."""

from collections.abc import Iterator, Sequence
from itertools import starmap

from msgspec.structs import replace

from inspector.diff.costs import compare_costs
from inspector.diff.findings import new_findings
from inspector.diff.listing.ptx import ptx_listing
from inspector.diff.listing.raw import raw_diff
from inspector.diff.listing.sass import sass_listing
from inspector.diff.machine_text import machine_text
from inspector.diff.machine_verdicts import judge_machine_code, spread_calls
from inspector.diff.named_pairs import NamedPair, iter_paired_sides, merge_steps
from inspector.diff.outputs import compare_outputs
from inspector.diff.pairing import pair_symbols
from inspector.diff.prove.program import Program, programs_of
from inspector.diff.prove.symbols import without_hashes
from inspector.diff.prove.verdicts import Judgement, judge, propagate_verdicts
from inspector.diff.renames import find_renames
from inspector.diff.side import Side, labels
from inspector.diff.summary.summarise import with_line_changes, with_totals
from inspector.diff.trial.search import try_kernel
from inspector.diff.trial.source_launches import is_launched_differently
from inspector.errors import InputError
from inspector.formats.names import parse_name
from inspector.formats.ptx.outline import nvvm_version
from inspector.lift.functions import function_of
from inspector.model.capture import Note
from inspector.model.changes import (
    Build,
    Cause,
    CodeChange,
    Comparison,
    KernelChange,
    KernelStats,
    Level,
    Transition,
)
from inspector.model.trial import Obstacle, Trial


def compare_builds(
    pairs: Sequence[tuple[Side, Side]],
    level: Level,
    raw: bool = False,
    named: Sequence[NamedPair] = (),
    max_trials: int | None = None,
) -> Comparison:
    """`max_trials` limits how many kernels of each step get a trial."""
    steps: list[_Step] = []

    def compare(old: Side, new: Side) -> Transition:
        steps.append(_Step(old, new, level, max_trials))
        return steps[-1].transition(raw, name_arch=len(pairs) > 1)

    def with_named(old: Side, new: Side) -> Transition:
        own = [compare(*sides) for sides in iter_paired_sides(old, new, named)]
        is_one_build = old.inspection == new.inspection and old.target.arch == new.target.arch
        return merge_steps(own, None if is_one_build else compare(old, new))

    transitions = tuple(starmap(with_named if named else compare, pairs))
    names = dict.fromkeys(side.inspection.name for pair in pairs for side in pair)
    notes = dict.fromkeys(note for step in steps for note in step.iter_notes())
    notes |= dict.fromkeys(_iter_input_notes([side for pair in pairs for side in pair]))
    return Comparison(" → ".join(names), transitions, tuple(notes))


def _iter_input_notes(sides: Sequence[Side]) -> Iterator[Note]:
    compared = {side.target.arch for side in sides}
    for inspection in {id(side.inspection): side.inspection for side in sides}.values():
        yield from inspection.notes
        if left_out := [str(target.arch) for target in inspection.targets if target.arch not in compared]:
            yield Note(f"{inspection.name} also has code for {', '.join(left_out)}, which was not compared.")


class _Step:
    def __init__(self, old: Side, new: Side, level: Level, max_trials: int | None) -> None:
        self.old, self.new, self.asked = old, new, level
        self.level: Level = level if old.symbols and new.symbols else "sass"
        if self.level == "sass":
            _require_machine_code(old, new, level)
            _require_machine_code(new, old, level)
        self.user_files = {file.name for side in (old, new) for file in side.inspection.files} or None
        self.pairs = pair_symbols(old.functions(self.level), new.functions(self.level), old.kernels, new.kernels)
        self.renames = find_renames(
            {a: old.body_lines(a) for a, b in self.pairs if a in old.kernels and a and not b},
            {b: new.body_lines(b) for a, b in self.pairs if b in new.kernels and b and not a},
        )
        self.pairs = [(a or self.renames.get(b or ""), b) for a, b in self.pairs]
        self.new_findings = new_findings(old, new, {a: b for a, b in self.pairs if a and b})
        self.output = compare_outputs(old.run, new.run) if old.run and new.run and old.run is not new.run else None
        self.judgements: dict[str, Judgement] = {}
        self.listings: dict[str, CodeChange] = {}
        self.trials: dict[str, Trial] = {}
        self._trials_left = max_trials
        # Between architectures a source keeps its access patterns, and simulating them twice would show nothing.
        self._is_edit = bool(old.source and new.source) and old.target.arch == new.target.arch

    def transition(self, raw: bool, name_arch: bool) -> Transition:
        for before, after in self.pairs:
            if before and after:
                self.judgements[after] = self._judge(before, after)
        if self.old.symbols and self.new.symbols and self.level == "ptx":
            propagate_verdicts(self.judgements, self.old.symbols, self.new.symbols)
        else:
            spread_calls(self.judgements, self.new)
        kernels = tuple(self._change(before, after) for before, after in self.pairs)
        old_label, new_label = labels(self.old, self.new, name_arch)
        old, new = _build(self.old, old_label), _build(self.new, new_label)
        text = raw_diff(self.old, self.new, old_label, new_label, self.level) if raw else None
        return Transition(old, new, self.level, kernels, text, new_findings=self.new_findings, output=self.output)

    def iter_notes(self) -> Iterator[Note]:
        for side in (self.old, self.new):
            name = side.inspection.name
            if self.asked != self.level and not side.symbols and side.target.sass is not None:
                yield Note(f"{name} has no PTX for {side.target.arch} to compare, so machine code was compared.")
            if not side.symbols and any(kernel.data_digests is None for kernel in side.kernels.values()):
                yield Note(f"{name} does not include the initial values of variables, so they were not compared.")
            if self.level == "sass" and side.target.sass is None:
                remedy = "To see its instructions, install nvdisasm and, for a large file, select kernels with -k."
                yield Note("Machine code that was not disassembled was compared by its digest.", remedy)

    def _judge(self, before: str, after: str) -> Judgement:
        """Decides the verdict, and stores the listing if there is one to show."""
        old_digests, new_digests = self.old.digests.get(before, set()), self.new.digests.get(after, set())
        if len(old_digests) > 1 or len(new_digests) > 1:  # several builds of one kernel cannot be paired
            if old_digests == new_digests:
                return Judgement("identical", [])
            return Judgement("changed", [Cause("machine_code")])
        if self.level == "ptx" and (programs := programs_of(self.old.symbols, self.new.symbols, before, after)):
            judgement = judge(*programs)
            if judgement.verdict != "identical":
                code = ptx_listing(*programs, judgement.code_differs, self.user_files)
                if judgement.code_differs:
                    code = with_line_changes(code, (self.old, self.new), (programs[0].ir, programs[1].ir))
                self.listings[after] = code
            if judgement.verdict == "changed":  # while its IR is at hand
                self.trials[after] = self._try(programs)
            for symbol in self.new.kernels_left_out(after):
                judgement.add(Cause("left_out", parse_name(symbol).title))
            return judgement
        judgement = judge_machine_code(self.old, self.new, before, after)
        if judgement.code_differs:
            functions = function_of(self.old.sass[before]), function_of(self.new.sass[after])
            code = sass_listing(*functions, self.user_files)
            self.listings[after] = with_line_changes(code, (self.old, self.new), functions)
        return judgement

    def _change(self, before: str | None, after: str | None) -> KernelChange:
        side, symbol = (self.new, after) if after else (self.old, before or "")
        change = KernelChange(
            name=side.name(symbol),
            title=side.title(symbol),
            kind="kernel" if side.is_kernel(symbol) else "function",
            verdict="added" if after else "removed",
            old_symbol=before,
            new_symbol=after,
            new_findings=tuple(finding for finding in self.new_findings or () if after in finding.symbols),
            old=self.old.stats_by_launch(before)[0] if before and not after else None,
            new=self.new.stats_by_launch(after)[0] if after and not before else None,
        )
        if not (before and after):
            return change
        change = _at_worst_launch(change, self.old.stats_by_launch(before), self.new.stats_by_launch(after))
        judgement, old_title = self.judgements[after], self.old.title(before)
        has_identical_ptx = self.level == "ptx" and judgement.verdict == "identical"
        change = replace(
            change,
            verdict=judgement.verdict,
            causes=tuple(judgement.causes),
            code=self.listings.get(after),
            machine=self._sass_change(before, after) if has_identical_ptx else None,
            old_title=old_title if without_hashes(old_title) != without_hashes(change.title) else None,
            trial=self._trial(before, after, judgement.verdict == "changed"),
        )
        if change.trial and self._is_edit and before in self.old.kernels and after in self.new.kernels:
            change = replace(change, costs=compare_costs((self.old, self.new), (before, after)))
        return replace(change, verdict="added", old_title=old_title) if after in self.renames else change

    def _trial(self, before: str, after: str, is_changed: bool) -> Trial | None:
        """Equivalent code is tested too if its launch changed, since the launch can be what breaks it."""
        if after in self.trials:
            return self.trials[after]
        if not (is_changed or is_launched_differently((self.old, self.new), (before, after))):
            return None
        if self.level == "ptx" and (programs := programs_of(self.old.symbols, self.new.symbols, before, after)):
            return self._try(programs)
        return Trial.without_outcome(Obstacle("machine_code")) if is_changed else None

    def _try(self, programs: tuple[Program, Program]) -> Trial:
        if programs[1].function.kind == "entry" and self._trials_left is not None:
            if not self._trials_left:
                return Trial.without_outcome(Obstacle("report_limit"))
            self._trials_left -= 1
        trial = try_kernel((self.old, self.new), programs, self.user_files)
        is_same_output = self.output and self.output.outcome == "agrees" and not self.output.is_empty
        if is_same_output and trial.obstacle and trial.obstacle.kind in ("parameters", "buffer_sizes"):
            return Trial("agrees", trial.coverage, 1, is_by_output=True)
        return trial

    def _sass_change(self, before: str, after: str) -> CodeChange | None:
        old, new = self.old.sass.get(before), self.new.sass.get(after)
        if old and new and machine_text(old) != machine_text(new):
            return with_totals(sass_listing(function_of(old), function_of(new), self.user_files))
        return None


def _at_worst_launch(change: KernelChange, old: list[KernelStats], new: list[KernelStats]) -> KernelChange:
    """Pairs the launches by block size, and keeps the pair that loses the most occupancy."""
    pairs = [(a, b) for a, b in zip(old, new, strict=False) if a.block == b.block]
    pairs = pairs or [(a, b) for a in old for b in new if a.block == b.block] or [(old[0], new[0])]
    return max((replace(change, old=a, new=b) for a, b in pairs), key=lambda each: each.growth("occupancy"))


def _build(side: Side, label: str) -> Build:
    return Build(label, side.inspection.name, side.target.arch, side.source, nvvm_version(side.target.ptx_text or ""))


def _require_machine_code(side: Side, other: Side, asked: Level) -> None:
    if side.target.has_cubin:
        return
    problem = f"{side.inspection.name} has only PTX for {side.target.arch}"
    if asked == "sass":
        raise InputError(f"{problem}, so there is no SASS to compare. Leave out --level sass.")
    if side.symbols:
        raise InputError(
            f"{problem} and {other.inspection.name} has none, so they have no code in common. Try --level sass."
        )
