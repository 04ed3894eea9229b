"""What a verdict is called, for a step and for each of its kernels."""

from collections import Counter
from collections.abc import Sequence

from inspector.model.changes import Cause, KernelChange, Transition, Verdict
from inspector.render.views.diff.consequences import costs
from inspector.render.views.diff.lines import Remark, clauses, remarks
from inspector.render.views.diff.trial import trial_sentences
from inspector.render.words import count, join, quoted, sentence

_VERDICTS: tuple[Verdict, ...] = ("changed", "added", "removed", "same", "identical")
_NAMED_AT_MOST = 3
_CAUSES = {
    "parameters": "its parameters changed",
    "directives": "its launch bounds or attributes changed",
    "callee": "it uses {}, which changed",
    "left_out": "it launches {}, which -k leaves out",
    "pointers": "its calls through pointers can reach other functions",
    "variable": "the declaration or initial value of {} changed",
    "layout": "its variables in {} memory are not the same, or not in the same order",
    "module": "the module's {} changed",
    "unread": "its dataflow could not be followed past {}, so only equal text would count as the same",
    "constants": "its instructions are equal, but the constants, strings or variables that they read may differ",
    "machine_code": "its machine code differs",
    "no_code": "there is no code to prove that it is the same",
}


def headline(step: Transition) -> str:
    kernels = step.kernels
    if not kernels:
        return "Neither side has a kernel or a device function."
    tally = Counter(kernel.verdict for kernel in kernels)
    if tally["identical"] == len(kernels):
        return "The machine code is identical." if step.level == "sass" else _identical_ptx(kernels)
    counts = ", ".join(f"{tally[verdict]:,} {verdict}" for verdict in _VERDICTS if verdict in tally)
    outcomes: Counter[str | None] = Counter(kernel.trial.outcome for kernel in kernels if kernel.trial)
    wordings = {"differs": ("differs", "differ"), "agrees": ("agrees", "agree")}
    tried = [count(outcomes[outcome], *words) for outcome, words in wordings.items() if outcomes[outcome]]
    if step.changed:
        return f"{counts}." + f" In a trial, {join(tried)}." * bool(tried)
    return f"Both sides compute the same: {counts}."


def _identical_ptx(kernels: Sequence[KernelChange]) -> str:
    if kinds := Counter(kernel.kind for kernel in kernels if kernel.machine):
        counted = join([count(number, kind) for kind, number in kinds.items()])
        return f"The PTX is identical. ptxas makes different SASS of it for {counted}."
    figures = [figures for kernel in kernels for figures in (kernel.old, kernel.new) if kernel.kind == "kernel"]
    if figures and all(side and side.sass_instructions is not None for side in figures):
        return "The PTX is identical, and the SASS has the same instructions."
    return "The PTX is identical."


def kernel_sentences(kernel: KernelChange, step: Transition) -> list[str]:
    """What holds for the kernel as a whole."""
    if kernel.verdict in ("added", "removed"):
        return [f"Only {(step.new if kernel.new else step.old).label} has it."]
    found = [f"it is compared with `{kernel.old_title}`"] if kernel.old_title else []
    if kernel.verdict == "changed":
        found += _cause_clauses(kernel.causes)
        if kernel.code and not (kernel.causes or kernel_remarks(kernel, step)):
            found.append("it was not proved to compute the same, though no line gained or lost an instruction")
    elif kernel.machine:
        told = "; ".join(clause for line in kernel.machine.lines for clause in clauses(line, step))
        found.append(f"the PTX is identical, but in the SASS {told or 'the registers differ'}")
    return [*([sentence("; ".join(found))] if found else []), *trial_sentences(kernel, step)]


def kernel_remarks(kernel: KernelChange, step: Transition) -> list[Remark]:
    return remarks(kernel.code, step) if kernel.code else []


def summary(kernel: KernelChange, step: Transition) -> str:
    """All that is said of it, on one line."""
    changed_costs = costs(kernel)
    lines = (
        f"Line {remark.at.line} of {remark.at.file}: {remark.sentence}" if remark.at else remark.sentence
        for remark in kernel_remarks(kernel, step)
    )
    return " ".join([*([sentence(changed_costs)] if changed_costs else []), *kernel_sentences(kernel, step), *lines])


def _cause_clauses(causes: tuple[Cause, ...]) -> list[str]:
    subjects: dict[str, list[str]] = {}
    for cause in causes:
        subjects.setdefault(cause.kind, []).append(cause.subject)
    return [_CAUSES[kind].format(quoted(names, _NAMED_AT_MOST)) for kind, names in subjects.items()]
