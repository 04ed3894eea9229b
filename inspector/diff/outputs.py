"""`--run`: compares what two programs printed, and their exit statuses."""

import math
import re
from itertools import zip_longest

from msgspec.structs import replace

from inspector.model.changes import OutputChange
from inspector.model.run import Run

_NUMBER = re.compile(r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?")
_TIMING = re.compile(
    r"(?i)\d\s*(?:[mµun]?s|[mµun]?secs?|(?:milli|micro|nano)?seconds|cycles|\w+/s(?:ec)?|[kmgt]flops?)\b"
    r"|\b(?:time|elapsed|bandwidth|throughput|speed-?up)\b"
)
_ROUNDING = 1e-4  # relative


def compare_outputs(old: Run, new: Run) -> OutputChange:
    """Times and rates are not results, so the numbers on a line that reports one are not compared."""
    if stopped := next((run for run in (old, new) if run.status is None), None):
        return OutputChange(None, reason=f"{stopped.name}: {stopped.stopped or 'it does not link.'}")
    change = OutputChange("agrees", statuses=(old.status, new.status), is_empty=not (old.stdout or new.stdout))
    rounding, timings = None, 0
    for number, (before, after) in enumerate(zip_longest(old.stdout.splitlines(), new.stdout.splitlines()), 1):
        if before == after:
            continue
        differing = OutputChange("differs", change.statuses, number, before, after)
        if before is None or after is None or _NUMBER.sub("", before).split() != _NUMBER.sub("", after).split():
            return differing
        if _TIMING.search(after):
            timings += 1
        elif all(map(_is_close, _NUMBER.findall(before), _NUMBER.findall(after))):
            rounding = rounding or replace(differing, is_rounding_only=True)
        else:
            return differing
    if old.status != new.status:
        return replace(change, outcome="differs")
    return rounding or replace(change, timing_lines=timings)


def _is_close(old: str, new: str) -> bool:
    return old == new or ("." in old and "." in new and math.isclose(float(old), float(new), rel_tol=_ROUNDING))
