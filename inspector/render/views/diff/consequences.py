"""The lead of a comparison: what the change does to correctness, and then to performance."""

from collections.abc import Iterator, Sequence

from inspector.model.changes import (
    COSTLY_EXCESS,
    PERFORMANCE_RESOURCES,
    AccessChange,
    AccessCost,
    Comparison,
    KernelChange,
    KernelStats,
    Resource,
    Transition,
)
from inspector.model.findings import Finding
from inspector.render.blocks import Text, Tone
from inspector.render.findings import describe
from inspector.render.views.diff.trial import difference_clause, output_sentence
from inspector.render.words import count, join, sentences, shorten

_MAX_KERNELS = 8  # named as worse, and as better
_MAX_TITLE = 90


def title_of(kernel: KernelChange) -> str:
    title = f"`{shorten(kernel.title, _MAX_TITLE)}`"
    return f"{title} (function)" if kernel.kind == "function" else title


def nvvm_notes(comparison: Comparison) -> list[str]:
    """A change of NVVM version explains most differences in the PTX, so it is mentioned once, at the top."""
    steps = [step for step in comparison.steps if step.old.nvvm and step.new.nvvm and step.old.nvvm != step.new.nvvm]
    if not steps:
        return []
    old, new = steps[0].old, steps[0].new
    sides = (old.arch, new.arch) if old.arch != new.arch else (old.label, new.label)
    return [
        f"Different compilers generated the PTX: NVVM {old.nvvm} for {sides[0]}, and {new.nvvm} for {sides[1]}. "
        "That alone may explain many of the differences."
    ]


def consequences_view(step: Transition) -> list[Text]:
    """A kernel that the edit broke is never called better."""
    differing = sorted((k for k in step.kernels if k.outcome == "differs"), key=lambda kernel: not kernel.is_broken)
    worse = [kernel for kernel in step.kernels if kernel.worse]
    better = [kernel for kernel in step.kernels if kernel.better and not (kernel.worse or kernel.is_broken)]
    texts = [*map(_finding, step.new_findings or ()), *map(_difference, differing[:_MAX_KERNELS])]
    if len(differing) > _MAX_KERNELS:
        texts.append(Text(f"Differs: {count(len(differing) - _MAX_KERNELS, 'more kernel')}; see the table.", "error"))
    if output := step.output:
        is_broken = output.outcome == "differs" and not output.is_rounding_only
        texts.append(Text(output_sentence(output), "error" if is_broken else "plain"))
        better = [] if is_broken else better
    return [*texts, *_iter_ranked(worse, "Worse", "warning"), *_iter_ranked(better, "Better", "plain")]


def _finding(finding: Finding) -> Text:
    message = describe(finding)
    text = sentences(f"New finding: {message.headline}", message.evidence, message.advice)
    return Text(text, "warning" if finding.is_advice else "error", finding.at)


def _difference(kernel: KernelChange) -> Text:
    assert kernel.trial and kernel.trial.difference
    text = f"Differs: {title_of(kernel)}: {difference_clause(kernel.trial.difference)}."
    if not kernel.is_broken:
        return Text(text, "warning")
    return Text(sentences(text, *removed_barriers(kernel)), "error")


def removed_barriers(kernel: KernelChange) -> list[str]:
    return [f"The edit removed the barrier on line {at.line} of the old {at.file}." for at in kernel.removed_barriers]


def _iter_ranked(kernels: Sequence[KernelChange], label: str, tone: Tone) -> Iterator[Text]:
    def severity(kernel: KernelChange) -> tuple[int, float]:
        effect = (kernel.worse or kernel.better)[0]
        rank = 0 if isinstance(effect, AccessChange) else PERFORMANCE_RESOURCES.index(effect)
        return rank, -abs(kernel.slowdown(effect))

    for kernel in sorted(kernels, key=severity)[:_MAX_KERNELS]:
        yield Text(f"{label}: {title_of(kernel)}: {performance_summary(kernel)}.", tone)
    if len(kernels) > _MAX_KERNELS:
        yield Text(f"{label}: {count(len(kernels) - _MAX_KERNELS, 'more kernel')}; see the table.", tone)


def performance_summary(kernel: KernelChange) -> str:
    """The regressions and then the improvements, or an empty string if there are neither."""
    worse, better = (
        "; ".join(dict.fromkeys(_describe(effect, kernel) for effect in effects))
        for effects in (kernel.worse, kernel.better)
    )
    if kernel.is_broken:  # a wrong kernel's speed is no gain
        return worse
    return f"{worse}. Better: {better}" if worse and better else worse or better


def work_sentences(kernel: KernelChange) -> list[str]:
    work = kernel.costs.work
    if not work or kernel.is_broken:
        return []
    totals = ", ".join(f"{each.metric.replace('_', ' ')} {each.old:,} → {each.new:,}" for each in work)
    assumed = f" with {join(kernel.costs.assumed)} assumed" if kernel.costs.assumed else ""
    return [f"Per launch{assumed}: {totals}{'' if work[0].is_exact else ' (extrapolated)'}."]


def access_clause(change: AccessChange) -> str:
    line = f"{'line' if change.new else 'old line'} {change.at.line}: " if change.at else ""
    subject = f"{change.kind} of `{change.array}`" if change.array else f"{change.space} {change.kind}"
    old, new = (_pattern(change.space, cost) for cost in (change.old, change.new))
    if not (change.old and change.new):
        return f"{line}{old or new} ({subject}, {'new' if change.new else 'removed'})"
    sectors = f", {change.old.actual} → {change.new.actual} sectors per request" if change.space == "global" else ""
    return f"{line}{' → '.join(dict.fromkeys((old, new)))} ({subject}{sectors})"


def _pattern(space: str, cost: AccessCost | None) -> str:
    if cost is None:
        return ""
    if space == "global":
        return "uncoalesced" if cost.excess >= COSTLY_EXCESS else "coalesced"
    return "none" if cost.actual == cost.ideal else f"{cost.excess:.3g}-way bank conflict"


def _describe(effect: Resource | AccessChange, kernel: KernelChange) -> str:
    if isinstance(effect, AccessChange):
        return access_clause(effect)
    old, new = (side or KernelStats(stack_bytes=0) for side in (kernel.old, kernel.new))
    if effect == "occupancy":
        return _describe_occupancy(old, new)
    if effect == "local_memory":
        return f"local memory {old.stack_bytes:,} → {new.stack_bytes:,} bytes"
    if not old.spill_bytes:
        return f"it {'now ' if kernel.old else ''}spills {new.spill_bytes:,} bytes"
    if not new.spill_bytes:
        return f"it no longer spills ({old.spill_bytes:,} bytes before)"
    return f"spills {old.spill_bytes:,} → {new.spill_bytes:,} bytes"


def _describe_occupancy(old: KernelStats, new: KernelStats) -> str:
    threads = " → ".join(dict.fromkeys(f"{side.threads:,}" for side in (old, new)))
    block = f"an assumed {threads} threads" if new.is_block_assumed else f"{threads} threads"
    details = [f"resident blocks per SM {old.blocks_per_sm} → {new.blocks_per_sm}"]
    limits = {*old.limited_by, *new.limited_by}
    if "registers" in limits and old.registers != new.registers:
        details.append(f"registers {old.registers} → {new.registers}")
    if "shared memory" in limits and old.all_shared_bytes != new.all_shared_bytes:
        details.append(f"shared memory {old.all_shared_bytes:,} → {new.all_shared_bytes:,} bytes")
    return (
        f"theoretical occupancy {old.occupancy:.0%} → {new.occupancy:.0%} at {block} per block ({', '.join(details)})"
    )
