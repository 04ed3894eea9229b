"""What the checks of kernels left out, and the elements that a launch leaves untouched."""

from collections import defaultdict

from inspector.model.coverage import KernelCheck, UntouchedElements
from inspector.model.program import Inspection
from inspector.render.blocks import Block, Group, Text
from inspector.render.coverage import gap_text
from inspector.render.views.names import short_names
from inspector.render.words import count, quoted

_MOST_REASONS = 5


def checks_view(inspection: Inspection) -> list[Block]:
    names = short_names(inspection.kernels)
    blocks: list[Block] = [
        Text(_untouched(check.untouched, names[check.symbol]), at=check.at)
        for check in inspection.checks
        if check.untouched
    ]
    by_reason = defaultdict(list)
    for check in inspection.checks:
        if reason := why_incomplete(check, inspection.name):
            by_reason[reason].append(names[check.symbol])
    texts = [f"{quoted(kernels, 3)}: {reason}." for reason, kernels in by_reason.items()]
    if len(texts) > _MOST_REASONS:
        rest = [name for kernels in list(by_reason.values())[_MOST_REASONS - 1 :] for name in kernels]
        texts[_MOST_REASONS - 1 :] = [f"{quoted(rest, 3)}: `--json` has the reasons."]
    return [*blocks, Group("Not fully checked", tuple(Text(text, "muted") for text in texts))] if texts else blocks


def why_incomplete(check: KernelCheck, main_file: str | None) -> str | None:
    """A large launch is always sampled, and the middle of a long loop skipped, so neither counts."""
    if check.is_postponed:
        return "the file's simulation budget ran out; choose kernels with `-k`"
    if check.coverage is None:
        return "no launch to simulate; give `--block`"
    if gap := check.coverage.first_gap("budget", "fault", "unsupported", "branch", "address"):
        # Assumed values may be what makes an assertion fail.
        return ("with the simulated values, " if gap.kind == "fault" else "") + gap_text(gap, main_file)
    if check.left_out:
        return f"{count(check.left_out, 'other launch', 'other launches')} from the same line, with other sizes"
    return "the block size is unknown; give `--block`" if check.is_block_assumed else None


def _untouched(untouched: UntouchedElements, kernel: str) -> str:
    array, first, length = untouched.array, untouched.first, untouched.length
    if first + untouched.count < length:
        elements = f"{untouched.count:,} elements of `{array}`, starting with `{array}[{first}]`"
    else:
        elements = f"`{array}[{first}]`" + (f" to `{array}[{length - 1}]`" if untouched.count > 1 else "")
    covered = f"{length - untouched.count:,} of its {count(length, 'element')}"
    return f"No thread of `{kernel}` touches {elements}. The launch covers {covered}."
