"""The messages of `--fail-on`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from inspector.model.changes import GateResult, KernelChange, Transition
from inspector.model.findings import Finding
from inspector.render.views.diff.trial import obstacle_text
from inspector.render.words import join

_WHY_UNCHECKED = {
    "findings": "findings need source files on both sides",
    "spills": "only a source or a PTX file tells its spills, so gate a built file on local_memory",
}


def iter_gate_messages(results: Sequence[GateResult]) -> Iterator[str]:
    for result in results:
        if result.failed:
            yield f"--fail-on {result.kind}: {join(_failure(each, result.kind) for each in result.failed)}."
        by_reason: defaultdict[str, list[str]] = defaultdict(list)
        for each in result.unchecked:
            by_reason[_why_unchecked(each, result.kind)].append(each.title)
        for reason, titles in by_reason.items():
            yield f"--fail-on {result.kind} fails because it could not check {join(titles)}: {reason}."


def _failure(subject: KernelChange | Finding | Transition, kind: str) -> str:
    if isinstance(subject, Transition):
        return f"the output of {subject.new.name}"
    if isinstance(subject, Finding):
        return f"{subject.kind} at {subject.at}" if subject.at else subject.kind
    if kind == "occupancy" and (loss := subject.size_that_loses_most):
        size, old, new = loss
        return f"{subject.title} ({old} → {new} blocks per SM at {size} threads; give its real size with --block)"
    return subject.title


def _why_unchecked(subject: KernelChange | Transition, kind: str) -> str:
    if kind == "differs" and isinstance(subject, KernelChange) and subject.trial and subject.trial.obstacle:
        return obstacle_text(subject.trial.obstacle)
    if kind == "differs":
        return "a program did not run to its end"
    return _WHY_UNCHECKED.get(kind, "there is no machine code, or the architecture's limits are unknown")
