"""The sentences that state a verdict, for a whole step and for each kernel."""

from collections import Counter

from inspector.model.changes import Cause, KernelChange, Transition, Verdict
from inspector.render.findings import describe
from inspector.render.views.diff.consequences import performance_summary, removed_barriers, work_sentences
from inspector.render.views.diff.lines import LineSummary, clauses, summarise_lines
from inspector.render.views.diff.trial import trial_sentences
from inspector.render.words import count, join, quoted, sentence, sentences

_VERDICTS: tuple[Verdict, ...] = ("changed", "added", "removed", "same", "identical")
_NAMED_AT_MOST = 3
_CAUSES = {
    "parameters": "its parameters changed",
    "directives": "its launch bounds or attributes changed",
    "callee": "it uses {}, which changed",
    "left_out": "it launches {}, which -k leaves out",
    "pointers": "its calls through pointers can reach different functions",
    "variable": "the declaration or initial value of {} changed",
    "layout": "its variables in {} memory, or their order, changed",
    "module": "the module's {} changed",
    "unread": "its dataflow analysis stopped at {}, so equivalence could not be proved",
    "constants": "its instructions are equal, but the constants, strings or variables that they read may differ",
    "machine_code": "its machine code differs",
    "no_code": "its code is not available, so it cannot be compared",
}


def headline(step: Transition) -> str:
    kernels = step.kernels
    if not kernels:
        return "Neither side has a kernel or a device function."
    tally = Counter(kernel.verdict for kernel in kernels)
    if tally["identical"] == len(kernels):
        return _identical(step)
    counts = ", ".join(f"{tally[verdict]:,} {verdict}" for verdict in _VERDICTS if verdict in tally)
    outcomes: Counter[str | None] = Counter(kernel.trial.outcome for kernel in kernels if kernel.trial)
    if not step.changed:
        return f"The code is equivalent{_on_arch(step)}: {counts}."
    verbs = {"differs": "differ", "agrees": "agree"}
    tested = [f"{verb} for {outcomes[outcome]:,}" for outcome, verb in verbs.items() if outcomes[outcome]]
    return f"{counts}{_on_arch(step)}." + (f" On test inputs, the results {join(tested)}." if tested else "")


def _on_arch(step: Transition) -> str:
    """A verdict holds only for the architecture that was compiled."""
    return f" on {step.new.arch}" if step.old.arch == step.new.arch else ""


def _identical(step: Transition) -> str:
    if step.level == "sass":
        return f"The machine code is identical{_on_arch(step)}."
    kernels, identical = step.kernels, f"The PTX is identical{_on_arch(step)}"
    if kinds := Counter(kernel.kind for kernel in kernels if kernel.machine):
        counted = join([count(number, kind) for kind, number in kinds.items()])
        return f"{identical}, but ptxas generates different SASS for {counted}."
    figures = [figures for kernel in kernels for figures in (kernel.old, kernel.new) if kernel.kind == "kernel"]
    if figures and all(side and side.sass_instructions is not None for side in figures):
        return f"{identical}, and so is the SASS."
    return f"{identical}."


def kernel_sentences(kernel: KernelChange, step: Transition) -> list[str]:
    """The sentences about the kernel as a whole, as opposed to its lines."""
    if kernel.verdict in ("added", "removed"):
        only = f"It exists only in {(step.new if kernel.new else step.old).label}."
        if not kernel.old_title:
            return [only]
        renamed = f"It looks like the removed `{kernel.old_title}` of {step.old.name}, and is compared with that."
        return [only, renamed, *trial_sentences(kernel, step), *removed_barriers(kernel)]
    found = [f"it is compared with `{kernel.old_title}`"] if kernel.old_title else []
    if kernel.verdict == "changed":
        found += _cause_clauses(kernel.causes)
        if kernel.code and not (kernel.causes or line_summaries(kernel, step)):
            found.append("no instruction was added or removed, but equivalence could not be proved")
    elif kernel.machine:
        details = "; ".join(clause for line in kernel.machine.lines for clause in clauses(line, step))
        found.append(f"the PTX is identical, but the SASS is not: {details or 'it uses different registers'}")
    causes = [sentence("; ".join(found))] if found else []
    return [*trial_sentences(kernel, step), *removed_barriers(kernel), *work_sentences(kernel), *causes]


def line_summaries(kernel: KernelChange, step: Transition) -> list[LineSummary]:
    return summarise_lines(kernel.code, step) if kernel.code else []


def summary(kernel: KernelChange, step: Transition) -> str:
    """Every sentence about the kernel, as one paragraph."""
    performance = performance_summary(kernel)
    lines = (
        f"Line {remark.at.line} of {remark.at.file}: {remark.sentence}" if remark.at else remark.sentence
        for remark in line_summaries(kernel, step)
    )
    findings = (describe(finding).headline for finding in kernel.new_findings)
    return sentences(*findings, *kernel_sentences(kernel, step), performance and sentence(performance), *lines)


def _cause_clauses(causes: tuple[Cause, ...]) -> list[str]:
    subjects: dict[str, list[str]] = {}
    for cause in causes:
        subjects.setdefault(cause.kind, []).append(cause.subject)
    return [_CAUSES[kind].format(quoted(names, _NAMED_AT_MOST)) for kind, names in subjects.items()]
