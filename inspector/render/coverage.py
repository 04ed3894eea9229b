"""Sentences about how much of a launch was simulated."""

from inspector.model.coverage import Coverage, Gap
from inspector.render.words import count, line_text

_GAPS = {
    "budget": "the simulation budget ran out{where}",
    "fault": "the kernel stops{where} with `{what}`",
    "unsupported": "`{what}`{where} is not supported",
    "loop": "some iterations of the loop{where} were skipped",
    "branch": "the branch{where} depends on unknown values",
    "address": "an address{where} depends on unknown values",
}


def gap_text(gap: Gap, main_file: str | None) -> str:
    where = f" on {line_text(gap.at, main_file)}" if gap.at else ""
    return _GAPS[gap.kind].format(where=where, what=gap.what)


def coverage_sentence(coverage: Coverage, main_file: str | None) -> str:
    """Names only the most serious gap."""
    blocks = count(coverage.total_blocks, "block")
    if coverage.blocks < coverage.total_blocks:
        blocks = f"{coverage.blocks:,} of {blocks}"
    elif coverage.blocks > 1:
        blocks = f"all {blocks}"
    gap = f"; {gap_text(coverage.gaps[0], main_file)}" if coverage.gaps else ""
    return f"Simulated: {blocks}{gap}."
