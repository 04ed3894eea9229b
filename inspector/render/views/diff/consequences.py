"""What got worse or better, whatever the verdict."""

from collections.abc import Iterator, Sequence

from inspector.model.changes import Comparison, Cost, Figures, KernelChange, Transition
from inspector.render.blocks import Text, Tone
from inspector.render.words import count, join, shorten

_MOST_KERNELS = 8  # named in each direction
_FEW_KERNELS = 3  # with no more than these, even a register is news
_WIDEST_TITLE = 90
_GRAVEST_FIRST: tuple[Cost, ...] = ("spills", "occupancy", "local_memory", "shared", "registers")


def title_of(kernel: KernelChange) -> str:
    return f"`{shorten(kernel.title, _WIDEST_TITLE)}`" + (" (function)" if kernel.kind == "function" else "")


def front_ends(comparison: Comparison) -> list[str]:
    """Said once, since it explains most of what follows."""
    steps = [s for s in comparison.steps if s.old.nvvm and s.new.nvvm and s.old.nvvm != s.new.nvvm]
    if not steps:
        return []
    old, new = steps[0].old, steps[0].new
    sides = (old.arch, new.arch) if old.arch != new.arch else (old.label, new.label)
    return [
        f"Different compilers made the PTX: NVVM {old.nvvm} for {sides[0]}, and {new.nvvm} for {sides[1]}. "
        "Much of what differs may come from that alone."
    ]


def consequences_view(step: Transition) -> list[Text]:
    """The gravest first."""
    worse = [kernel for kernel in step.kernels if kernel.worse]
    better = [kernel for kernel in step.kernels if kernel.better and not kernel.worse]
    differing = join((title_of(kernel) for kernel in step.kernels if "differs" in kernel.consequences), _MOST_KERNELS)
    tried = [Text(f"Differs in a trial: {differing}.", "error")] if differing else []
    return [*tried, *_iter_ranked(worse, is_worse=True), *_iter_ranked(better, is_worse=False)]


def _iter_ranked(kernels: Sequence[KernelChange], is_worse: bool) -> Iterator[Text]:
    def gravity(kernel: KernelChange) -> tuple[int, bool, int]:
        cost = min(kernel.worse if is_worse else kernel.better, key=_GRAVEST_FIRST.index)
        return _GRAVEST_FIRST.index(cost), not _loses_or_gains_blocks(kernel), -abs(kernel.growth(cost))

    tone: Tone = "warning" if is_worse else "plain"
    label, verb = ("Worse", "rose") if is_worse else ("Better", "fell")
    ranked = sorted(kernels, key=gravity)
    grave = sum(gravity(kernel)[:2] != (_GRAVEST_FIRST.index("registers"), True) for kernel in ranked)
    named = min(max(grave, _FEW_KERNELS), _MOST_KERNELS)
    for kernel in ranked[:named]:
        yield Text(f"{label}: {title_of(kernel)}: {costs(kernel)}.", tone)
    if others := ranked[named:]:
        most = max(abs(kernel.growth("registers")) for kernel in others)
        how = f"registers {verb} by at most {most}" if grave <= named else "the table has their figures"
        yield Text(f"{label}: {count(len(others), 'more kernel')}; {how}.", tone)


def costs(kernel: KernelChange) -> str:
    """What got worse, and then what got better."""
    clauses = list(_iter_costs(kernel))
    worse = "; ".join(text for is_worse, text in clauses if is_worse)
    better = "; ".join(text for is_worse, text in clauses if not is_worse)
    return f"{worse}. Better: {better}" if worse and better else worse or better


def _iter_costs(kernel: KernelChange) -> Iterator[tuple[bool, str]]:
    old, new, worse = kernel.old, kernel.new, kernel.worse
    changed = (*worse, *kernel.better)
    if not (old and new and changed):
        return
    if "spills" in changed:
        yield "spills" in worse, _spills(old, new)
    if "local_memory" in changed:
        yield "local_memory" in worse, f"local memory {old.stack_bytes:,} → {new.stack_bytes:,} bytes"
    if "registers" in changed:
        yield "registers" in worse, f"registers {old.registers} → {new.registers}"
    if "shared" in changed:
        yield "shared" in worse, f"shared memory {old.all_shared_bytes:,} → {new.all_shared_bytes:,} bytes"
    if "occupancy" in changed:
        yield "occupancy" in worse, _occupancy(old, new)
    elif _loses_or_gains_blocks(kernel):
        yield (new.blocks_per_sm or 0) < (old.blocks_per_sm or 0), _occupancy(old, new)


def _spills(old: Figures, new: Figures) -> str:
    if not old.spill_bytes:
        return f"it now spills {new.spill_bytes:,} bytes"
    if not new.spill_bytes:
        return f"it no longer spills {old.spill_bytes:,} bytes"
    return f"spills {old.spill_bytes:,} → {new.spill_bytes:,} bytes"


def _loses_or_gains_blocks(kernel: KernelChange) -> bool:
    """Also at a block size that was picked, unless that only shows how the two GPUs differ."""
    old, new = kernel.old, kernel.new
    if not (old and new) or None in (old.blocks_per_sm, new.blocks_per_sm):
        return False
    fewer = min(old, new, key=lambda side: side.blocks_per_sm or 0)
    is_its_own = {"warps", "blocks"}.isdisjoint(fewer.limited_by)
    return is_its_own and old.threads == new.threads and old.blocks_per_sm != new.blocks_per_sm


def _occupancy(old: Figures, new: Figures) -> str:
    if old.threads == new.threads:
        figures = f"{old.blocks_per_sm} → {new.blocks_per_sm}"
        figures += f", at {count(new.threads or 0, 'thread')} a block" * (not new.is_block_picked)
    else:
        figures = f"{old.blocks_per_sm} of {old.threads:,} threads → {new.blocks_per_sm} of {new.threads:,}"
    assumed = (text[0].lower() + text[1:].removesuffix(".") for text in dict.fromkeys((*old.assumed, *new.assumed)))
    remarks = [f"limited by {join(new.limited_by)}", *assumed]
    return f"blocks per multiprocessor {figures} ({'; '.join(remarks)})"
