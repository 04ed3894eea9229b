"""Two builds, function by function, on the best evidence that both sides hold."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from inspector.diff.listing import ptx_listing
from inspector.diff.machine import machine_text, sass_listing
from inspector.diff.pairing import pair_symbols
from inspector.diff.program import Program
from inspector.diff.raw import raw_diff
from inspector.diff.side import Side, labels
from inspector.diff.symbols import without_hashes
from inspector.diff.verdicts import Judgement, iter_causes, iter_layout_causes, judge, spread, spread_calls
from inspector.errors import InputError
from inspector.model.capture import Note
from inspector.model.changes import Build, Cause, CodeChange, Comparison, KernelChange, Level, Transition

_LITERAL_BANK = "c[0x2]"  # where ptxas puts the constants that fit in no instruction


def compare_builds(pairs: Sequence[tuple[Side, Side]], level: Level, raw: bool = False) -> Comparison:
    with _collector_paused():
        steps = [_Step(old, new, level) for old, new in pairs]
        transitions = tuple(step.transition(raw, name_arch=len(pairs) > 1) for step in steps)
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


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Scanning millions of live nodes for cycles would take as long as comparing them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Step:
    def __init__(self, old: Side, new: Side, level: Level) -> None:
        self.old, self.new, self.asked = old, new, level
        self.level: Level = level if old.symbols and new.symbols else "sass"
        for side in (old, new) if self.level == "sass" else ():
            if not side.target.has_cubin and (level == "sass" or side.symbols):
                raise InputError(_no_machine_code(side, new if side is old else old, level))
        self.user_files = {file.name for side in (old, new) for file in side.inspection.files} or None
        self.pairs = pair_symbols(old.functions(self.level), new.functions(self.level), old.kernels, new.kernels)
        self.judgements: dict[str, Judgement] = {}
        self.listings: dict[str, CodeChange] = {}

    def transition(self, raw: bool, name_arch: bool) -> Transition:
        both = [(before, after) for before, after in self.pairs if before and after]
        for before, after in both:
            programs = self._programs(before, after)
            if len(self.old.digests.get(before, ())) > 1 or len(self.new.digests.get(after, ())) > 1:
                is_equal = self.old.digests.get(before) == self.new.digests.get(after)
                self.judgements[after] = (
                    Judgement("identical", []) if is_equal else Judgement("changed", [Cause("machine_code")])
                )
            elif programs and self.level == "ptx":
                self._compare_ptx(*programs)
            else:
                self._compare_machine_code(before, after, programs)
        if self.old.symbols and self.new.symbols and self.level == "ptx":
            spread(self.judgements, self.old.symbols, self.new.symbols)
        else:
            spread_calls(self.judgements, self.new.sass)
        kernels = tuple(self._change(before, after) for before, after in self.pairs)
        old_label, new_label = labels(self.old, self.new, name_arch)
        old, new = _build(self.old, old_label), _build(self.new, new_label)
        text = raw_diff(self.old, self.new, old_label, new_label, self.level) if raw else None
        return Transition(old, new, self.level, kernels, text)

    def iter_notes(self) -> Iterator[Note]:
        for side in (self.old, self.new):
            name = side.inspection.name
            if self.asked != self.level and not side.symbols and side.target.sass is not None:
                yield Note(f"{name} has no PTX for {side.target.arch} to compare, so machine code was compared.")
            if self.level == "sass" and side.target.sass is None:
                remedy = "Name kernels with -k to see their instructions; that takes nvdisasm."
                yield Note("Machine code that was not disassembled was compared by its digest.", remedy)

    def _programs(self, before: str, after: str) -> tuple[Program, Program] | None:
        old, new = self.old.symbols, self.new.symbols
        if not (old and new and before in old.functions and after in new.functions):
            return None
        one, other = old.functions[before], new.functions[after]
        return Program(one, old, other), Program(other, new, one)

    def _compare_ptx(self, old: Program, new: Program) -> None:
        symbol = new.function.symbol
        judgement = self.judgements[symbol] = judge(old, new)
        if judgement.verdict != "identical":
            self.listings[symbol] = ptx_listing(old, new, judgement.code_differs, self.user_files)

    def _compare_machine_code(self, before: str, after: str, programs: tuple[Program, Program] | None) -> None:
        old_kernel, new_kernel = self.old.kernels.get(before), self.new.kernels.get(after)
        causes = list(iter_causes(*programs) if programs else iter_layout_causes(old_kernel, new_kernel))
        old, new = self.old.sass.get(before), self.new.sass.get(after)
        digests = [kernel.code_digest if kernel else None for kernel in (old_kernel, new_kernel)]
        if old and new:
            if (text := machine_text(old)) != machine_text(new):
                self.listings[after] = sass_listing(old, new, self.user_files)
            elif _LITERAL_BANK in text and (None in digests or digests[0] != digests[1]):
                causes += [] if programs and not judge(*programs).code_differs else [Cause("constants")]
        elif None in digests:
            causes.append(Cause("no_code"))
        elif digests[0] != digests[1]:
            causes.append(Cause("machine_code"))
        differs = after in self.listings
        self.judgements[after] = Judgement("changed" if differs or causes else "identical", causes, differs)

    def _change(self, before: str | None, after: str | None) -> KernelChange:
        symbol = after or before or ""
        name, title = (self.new if after else self.old).names(symbol)
        change = KernelChange(
            name,
            title,
            "kernel" if symbol in (self.new if after else self.old).kernels else "function",
            "added" if after else "removed",
            before,
            after,
            self.old.figures(before) if before else None,
            self.new.figures(after) if after else None,
        )
        if not (before and after):
            return change
        judgement, old_title = self.judgements[after], self.old.names(before)[1]
        old, new = self.old.sass.get(before), self.new.sass.get(after)
        shows_sass = self.level == "ptx" and judgement.verdict == "identical"
        return replace(
            change,
            verdict=judgement.verdict,
            causes=tuple(judgement.causes),
            code=self.listings.get(after),
            machine=sass_listing(old, new, self.user_files)
            if shows_sass and old and new and machine_text(old) != machine_text(new)
            else None,
            old_title=old_title if without_hashes(old_title) != without_hashes(title) else None,
        )


def _build(side: Side, label: str) -> Build:
    return Build(label, side.inspection.name, side.target.arch, side.source_lines())


def _no_machine_code(side: Side, other: Side, level: Level) -> str:
    problem = f"{side.inspection.name} has only PTX for {side.target.arch}"
    if level == "sass":
        return f"{problem}, so there is no SASS to compare. Leave out --level sass."
    return f"{problem} and {other.inspection.name} has none, so they have nothing in common. Try --level sass."
