"""Recovers source lines for the PTX embedded in a cubin. Its `.loc` lines are blank, so the SASS links the two."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate

from msgspec.structs import replace

from inspector.analysis.binary.line_tables import with_origins
from inspector.model.code import Frame, PtxModule, SassFunction


def with_source_lines(
    module: PtxModule, text: str, by_source: Sequence[SassFunction], by_ptx: Sequence[SassFunction]
) -> PtxModule:
    """`by_source` and `by_ptx` are the same SASS, with lines of the source and with lines of `text`."""
    # Between two empty lines there was no `.loc`, so the instructions there have one origin.
    stretches = [0, *accumulate(not line.strip() for line in text.split("\n"))]
    origins = {(f.symbol, i.position): i.origin for f in by_source for i in f.instructions}
    votes: defaultdict[int, Counter[tuple[Frame, ...]]] = defaultdict(Counter)
    for function, instruction in ((f, i) for f in by_ptx for i in f.instructions if i.origin):
        line, origin = instruction.origin[0].at.line, origins.get((function.symbol, instruction.position))
        if origin and line < len(stretches):
            votes[stretches[line]][origin] += 1
    chosen = {stretch: counts.most_common(1)[0][0] for stretch, counts in votes.items()}
    functions = (with_origins(f, lambda i: chosen.get(stretches[i.position], ())) for f in module.functions)
    return replace(module, functions=tuple(functions))
