"""The messages of `--fail-on`."""

from collections.abc import Sequence

from inspector.model.changes import GateResult
from inspector.render.words import join

_WHY_UNCHECKED = {
    "differs": "the trial had no outcome",
    "findings": "findings need source files on both sides",
    "spills": "ptxas reports spills only while it compiles",
    "occupancy": "the block size is unknown; give it with --block",
}


def failure_messages(results: Sequence[GateResult]) -> list[str]:
    return [f"--fail-on {result.kind}: {join(result.failed)}." for result in results if result.failed]


def unchecked_messages(results: Sequence[GateResult]) -> list[str]:
    return [
        f"--fail-on {result.kind} could not check {join(result.unchecked)}: "
        f"{_WHY_UNCHECKED.get(result.kind, 'there is no machine code')}."
        for result in results
        if result.unchecked
    ]
