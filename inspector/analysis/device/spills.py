"""Adds to a kernel's spills those of the functions that it calls, which ptxas reports separately."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from inspector.formats.binary.cubin import Cubin
from inspector.formats.nvcc.diagnostics import Spills, iter_spills
from inspector.lift.ptx.references import References
from inspector.model.code import PtxModule
from inspector.model.program import Kernel


def iter_kernels_with_spills(cubin: Cubin, statistics: str, ptx: PtxModule | None) -> Iterator[Kernel]:
    """With -rdc or -G a function has its own section. Otherwise each kernel has a copy, which is reported after it."""
    sections = {section.name for section in cubin.sections}
    within: defaultdict[str, list[Spills]] = defaultdict(list)
    apart: dict[str, Spills] = {}
    for spills in iter_spills(statistics):
        if spills.symbol == spills.entry or f".text.{spills.symbol}" not in sections:
            within[spills.entry].append(spills)
        elif spills.stores or spills.loads:
            apart[_function_of(spills)] = spills
    references = References(ptx) if ptx and apart else None
    for kernel in cubin.kernels:
        if kernel.symbol not in within:
            yield kernel
            continue
        called = references.named_from([kernel.symbol]) if references else ()
        parts = [*within[kernel.symbol], *(spills for symbol, spills in apart.items() if symbol in called)]
        callees = [part for part in parts if part.symbol != kernel.symbol and (part.stores or part.loads)]
        yield replace(
            kernel,
            stack_bytes=_whole_stack(kernel, within[kernel.symbol]),
            spill_stores=sum(part.stores for part in parts),
            spill_loads=sum(part.loads for part in parts),
            spilling_callees=tuple(map(_function_of, callees)),
            callee_spill_stores=sum(part.stores for part in callees),
        )


def _function_of(spills: Spills) -> str:
    return spills.symbol.partition("$")[0]  # ptxas numbers its clones


def _whole_stack(kernel: Kernel, parts: list[Spills]) -> int | None:
    """None if calls may recurse: the cubin's figure then omits the callees' frames, whose number is unknown."""
    own = sum(part.frame for part in parts if part.symbol == kernel.symbol)
    deepest = max((part.frame for part in parts if part.symbol != kernel.symbol), default=0)
    return None if deepest and (kernel.stack_bytes or 0) < own + deepest else kernel.stack_bytes
