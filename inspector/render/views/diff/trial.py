"""What came of a trial, in words. It is never called a proof."""

from inspector.model.changes import Difference, Effect, KernelChange, Transition
from inspector.render.words import count, join


def trial_sentences(kernel: KernelChange, step: Transition) -> list[str]:
    trial = kernel.trial
    if trial is None or kernel.kind != "kernel" or step.level != "ptx":
        return []
    if trial.difference:
        return _difference_sentences(trial.difference, step)
    percent = round(1000 * trial.coverage) // 10
    reach = f"{count(trial.launches, 'launch', 'launches')}, which reached {percent}% of the instructions"
    if trial.outcome == "agrees":
        return [f"The results agree on {reach} (tested, not proved)."]
    return [f"A trial gave no answer: {trial.reason}." + f" It compared {reach}." * bool(trial.launches)]


def _difference_sentences(difference: Difference, step: Transition) -> list[str]:
    old, new, launch = difference.old, difference.new, difference.launch
    labels = step.old.label, step.new.label
    if old and new and (old.action, old.place) == (new.action, new.place):
        what = f"{_act(new)} on both sides, but with other values"
        if old.value is not None and new.value is not None:
            what += f": {old.value:,} in {labels[0]} and {new.value:,} in {labels[1]}"
    elif old and new:
        what = f"{_act(old)} in {labels[0]}, where in {labels[1]} it {_act(new)}"
    else:
        own, other = labels if old else labels[::-1]
        what = f"{join([_act(effect) for effect in (old, new) if effect])} in {own}, and not at that point in {other}"
    who = f"thread {_sizes(difference.thread, launch.block)} of block {_sizes(difference.block, launch.grid)}"
    passed = "".join(f", `{name} = {value}`" for name, value in launch.arguments)
    setting = f"grid {_sizes(launch.grid, launch.grid)}, block {_sizes(launch.block, launch.block)}{passed}"
    return [f"In a trial the sides differ: {who} {what}.", f"The launch had {setting}, and made-up data in memory."]


def _act(effect: Effect) -> str:
    where = f" (line {effect.at.line} of {effect.at.file})" if effect.at else ""
    return f"{effect.action} {effect.place}".rstrip() + where


def _sizes(numbers: tuple[int, int, int], shape: tuple[int, int, int]) -> str:
    """Without the last axes, where the shape has none."""
    axes = 3 if shape[2] > 1 else 2 if shape[1] > 1 else 1
    return str(numbers[0]) if axes == 1 else str(numbers[:axes])
