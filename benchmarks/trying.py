"""How many kernels of real projects get an answer from sm_90 to sm_100.

    python -m benchmarks.trying FILE.cu ... [-- FLAG ...]

With no file it takes the tests' own kernels. Of each template, the first instantiation counts.
"""

import sys
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import inspector
from benchmarks.measure import print_row
from inspector.api.comparing import compare_architectures
from inspector.model.changes import KernelChange
from inspector.model.program import Inspection

OWN = [Path(__file__).parent.parent / "tests" / path for path in ("diff/workout.cu", "cases/diff/kernels.cu")]
ENOUGH = 0.8  # the coverage at which `agrees` counts as an answer


def answer(kernel: KernelChange) -> str:
    if kernel.trial is None:
        return "proved"
    if kernel.trial.outcome == "agrees" and kernel.trial.coverage < ENOUGH:
        return "agrees, but too little was reached"
    return kernel.trial.outcome or "no outcome"


def measure(inspections: Iterable[Inspection]) -> None:
    answers: Counter[str] = Counter()
    start = time.process_time()
    for inspection in inspections:
        comparison = compare_architectures(inspection)
        paired = (kernel for kernel in comparison.kernels if kernel.kind == "kernel" and kernel.old and kernel.new)
        answers.update(map(answer, {kernel.name: kernel for kernel in reversed(list(paired))}.values()))
    unanswered = 1 - sum(answers[name] for name in ("proved", "agrees", "differs")) / answers.total()
    detail = f"{dict(answers)}, in {time.process_time() - start:.0f} s"
    print_row("kernels that are neither proved nor tried with an outcome", unanswered, 0.08, detail)


def main() -> None:
    words = [*sys.argv[1:], "--"]
    paths, flags = words[: words.index("--")], words[words.index("--") + 1 : -1]
    measure(inspector.inspect(path, archs=["90", "100"], flags=flags) for path in paths or OWN)


if __name__ == "__main__":
    main()
