"""The sentences that report a trial. They never call it a proof."""

from inspector.model.assumptions import sizes_text
from inspector.model.changes import KernelChange, OutputChange, Transition
from inspector.model.source import Location
from inspector.model.trial import Difference, Hazard, Mismatch, Obstacle, Trial, TrialLaunch
from inspector.render.words import count, join, quoted, shorten

_OBSTACLES = {
    "not_a_kernel": "a device function is tested only through its kernels",
    "machine_code": "only PTX can be simulated",
    "report_limit": "a report tests only its first kernels; `cuinspect diff` tests them all",
    "parameters": "the two sides take different parameters",
    "unsupported": "the simulator does not support `{}`",
    "budget": "the kernel runs too long to simulate",
    "faults": "the test inputs make both sides fault or race; give valid sizes with `--assume`, or use `--run`",
    "buffer_sizes": "the two sides allocate buffers of different sizes; `--run` compares the programs' output",
    "clock": "the results depend on a clock",
    "stopped": "the kernel stopped early in the program's run",
    "coverage": "the test inputs executed less than half of the code",
}
_HAZARDS = {
    "race": "has a data race on {}",
    "out_of_bounds": "accesses {} out of bounds",
    "stray_access": "accesses {} more than 64 MB from its start",
    "uninitialized": "uses an uninitialized value",
    "divergent_barrier": "has a barrier that only some threads of a block reach",
    "bad_mask": "passes the wrong mask to a warp intrinsic",
    "illegal_address": "accesses an illegal address",
    "misaligned": "makes a misaligned access",
    "trap": "traps",
    "assertion": "fails an assertion",
    "deadlock": "never finishes",
}
_MAX_ARGUMENTS = 10


def obstacle_text(obstacle: Obstacle) -> str:
    return _OBSTACLES[obstacle.kind].format(obstacle.subject)


def trial_sentences(kernel: KernelChange, step: Transition) -> list[str]:
    trial = kernel.trial
    if trial is None or kernel.kind != "kernel" or step.level != "ptx":
        return []
    if trial.obstacle:
        return [f"Not tested: {obstacle_text(trial.obstacle)}."]
    if trial.difference:
        return [f"{difference_clause(trial.difference, 'The')}.", _input_sentence(trial), *_caveats(trial)]
    if trial.is_by_output:
        return ["The two sides use different buffers, but the programs print the same (tested, not proved)."]
    if trial.is_real_data:
        inputs = f"the program's own data in {count(trial.launches, 'launch', 'launches')}"
    elif trial.is_invented:
        inputs = count(trial.launches, "invented launch", "invented launches")
    else:
        inputs = count(trial.launches, "test input")
    covered = f"covering {round(1000 * trial.coverage) // 10}% of the instructions"
    return [f"The results agree on {inputs}, {covered} (tested, not proved).", *_caveats(trial)]


def output_sentence(output: OutputChange) -> str:
    if output.outcome is None:
        return f"The programs' output was not compared. {output.reason}"
    old_status, new_status = output.statuses
    status = f" The exit status was {old_status} and is now {new_status}." if old_status != new_status else ""
    if output.line:
        how = "differs only in rounding" if output.is_rounding_only else "differs"
        lines = f"{_printed(output.old)} → {_printed(output.new)}"
        return f"The program's output {how} on its line {output.line}: {lines}.{status}"
    apart = f", apart from the timings on {count(output.timing_lines, 'line')}" if output.timing_lines else ""
    return f"{'Neither program prints anything' if output.is_empty else 'The programs print the same'}{apart}.{status}"


def _printed(text: object) -> str:
    shown = shorten(repr(text).replace("`", "'"), 100)
    return "nothing" if text is None else f"`{shown}`"


def difference_clause(difference: Difference, article: str = "the") -> str:
    mismatch = difference.mismatch
    if difference.hazard:
        effect = f", and {_mismatch_clause(mismatch, 'the')}" if mismatch else ""
        return f"{article} {'new' if difference.is_hazard_new else 'old'} side {_hazard(difference.hazard)}{effect}"
    assert mismatch
    return _mismatch_clause(mismatch, article)


def _mismatch_clause(mismatch: Mismatch, article: str) -> str:
    if mismatch.array is None:
        return f"{article} printed output differs: {_printed(mismatch.old_value)} → {_printed(mismatch.new_value)}"
    how = "differ only in rounding" if mismatch.is_rounding_only else "differ"
    others = f", and {count(mismatch.count - 1, 'more element differs', 'more elements differ')}"
    return f"{article} results {how}: {_element(mismatch)}{others if mismatch.count > 1 else ''}"


def _element(mismatch: Mismatch) -> str:
    old = f"was {mismatch.old_value:,}" if mismatch.is_stored[0] else "was not written"
    new = f"is now {mismatch.new_value:,}" if mismatch.is_stored[1] else "is no longer written"
    return f"`{mismatch.array}[{mismatch.index}]` {old} and {new}{_on_line(mismatch.stored_at[1])}"


def _hazard(hazard: Hazard) -> str:
    clause = _HAZARDS[hazard.kind].format(f"`{hazard.array}`" if hazard.array else f"{hazard.space} memory")
    if hazard.at and hazard.other_at and hazard.at != hazard.other_at and hazard.kind == "race":
        first, second = sorted((hazard.at.line, hazard.other_at.line))
        return f"{clause} between lines {first} and {second}"
    return clause + _on_line(hazard.at)


def _on_line(at: Location | None) -> str:
    return f" (line {at.line})" if at else ""


def _input_sentence(trial: Trial) -> str:
    difference = trial.difference
    assert difference
    old, new = map(_launch_parts, difference.launches)
    parts = [
        f"{name} = {new[name]}" if old.get(name, new[name]) == new[name] else f"{name} = {old[name]} → {new[name]}"
        for name in new
    ]
    origin = "Test input" if difference.launches[1].at else "Invented launch"
    data = "the program's own data" if trial.is_real_data else "random data"
    return f"{origin}: {join([*parts[:_MAX_ARGUMENTS], data], _MAX_ARGUMENTS + 1)}."


def _launch_parts(launch: TrialLaunch) -> dict[str, str]:
    arguments = {
        f"`{name}`": f"`{value}`" if isinstance(value, str) else f"{value:,}" for name, value in launch.arguments
    }
    return {"grid": sizes_text(launch.grid), "block": sizes_text(launch.block), **arguments}


def _caveats(trial: Trial) -> list[str]:
    found = []
    if trial.common_hazard:
        lockstep = ", so they were compared with warps in lockstep" if trial.common_hazard.kind == "race" else ""
        found.append(f"On every test input each side {_hazard(trial.common_hazard)}{lockstep}.")
    if trial.sample:
        found.append(
            f"The launch is too large, so only the first {trial.sample[0]:,} of {trial.sample[1]:,} blocks ran."
        )
    if trial.zeroed:
        found.append(f"Assumed: the host zeroes {quoted(trial.zeroed)}, which only one side updates atomically.")
    if trial.has_textures:
        found.append("Each texture fetch returned a made-up value that depends on its exact coordinates.")
    if trial.unchecked:
        found.append(f"The input may violate the kernel's assumption {quoted(trial.unchecked)}.")
    return found
