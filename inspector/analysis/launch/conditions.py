"""What must hold, in the source's names, for a launch with run-time sizes to be accepted."""

from collections.abc import Iterable
from math import isqrt, prod
from typing import NamedTuple

from inspector.analysis.device.occupancy import MAX_BLOCK, MAX_GRID
from inspector.analysis.launch.inequalities import Bound, Bounds, Solver, all_of
from inspector.analysis.launch.invocations import input_of
from inspector.ir.expr import Expr, Op
from inspector.ir.sums import terms_of
from inspector.model.quantity import Quantity
from inspector.model.source import Invocation, Launch

Clause = Bound | str

_TAKE_A_CONFIGURATION = ("cudaLaunchKernel", "cudaLaunchCooperativeKernel")


class WrittenSizes(NamedTuple):
    grid: str
    block: str
    shared: str = "0"


def written_sizes(launch: Launch) -> WrittenSizes:
    if launch.kind != "api":
        return WrittenSizes(*(*launch.configuration, "1")[: max(len(launch.configuration[:3]), 2)])
    if launch.callee in _TAKE_A_CONFIGURATION and len(launch.arguments) >= 3:
        _kernel, grid, block, *rest = launch.arguments
        return WrittenSizes(grid, block, *rest[1:2])  # the kernel's arguments come before the shared memory
    first = launch.arguments[0]
    config = f"{first[1:]}." if first.startswith("&") else f"{first}->"
    return WrittenSizes(f"{config}gridDim", f"{config}blockDim", f"{config}dynamicSmemBytes")


class Conditions:
    """The clauses for one invocation, whose constant sizes are within the limits."""

    def __init__(self, invocation: Invocation, texts: WrittenSizes, solver: Solver) -> None:
        self._invocation = invocation
        self._texts = texts
        self._solver = solver

    def on_grid(self, cluster: tuple[int, ...]) -> list[Clause]:
        grid, text = self._invocation.grid, self._texts.grid
        clauses: list[Clause] = []
        if _is_whole_dim3(grid):
            clauses.append(f"`{text}` has at least 1 block, and at most {MAX_GRID[1]:,} along y and z")
        for axis, size, limit in zip("xyz", () if clauses else grid, MAX_GRID, strict=False):
            if size.value is None:
                # Along x, the limit is reached only where an `int` would overflow.
                variable = input_of(size.expression)
                bounded = size.expression if axis != "x" else variable if variable and variable.bits > 32 else None
                upper = self._solver.at_most(bounded, limit) if bounded else []
                bounds = all_of([self._solver.at_least(size.expression, 1), upper])
                clauses += _or_in_words(bounds, f"`{text}` has 1 to {limit:,} blocks along {axis}")
        for axis, size, step in zip("xyz", grid, cluster, strict=False):
            if size.value is None and any(coefficient % step for coefficient in terms_of(size.expression).values()):
                clauses.append(f"the grid's {axis} dimension is a multiple of {step}")
        return clauses

    def on_block(self, most: int) -> list[Clause]:
        block, solver = self._invocation.block, self._solver
        sizes = [size.expression for size in block if size.value is None]
        if not sizes:
            return []
        along_z = "" if block[2].value else f", at most {MAX_BLOCK[2]} along z"
        left = most // prod(size.value or 1 for size in block)
        depth = [] if block[2].value else solver.at_most(block[2].expression, MAX_BLOCK[2])
        bounds = all_of([*(solver.at_least(size, 1) for size in sizes), self._product_at_most(sizes, left), depth])
        words = f"`{self._texts.block}` has 1 to {most:,} threads{along_z}"
        return _or_in_words(None if _is_whole_dim3(block) else bounds, words)

    def on_shared(self, most: int | None) -> list[Clause]:
        size, text = self._invocation.shared, self._texts.shared
        if size.value is not None:
            return []
        if most is None:
            return [f"`{text}` is within the kernel's `cudaFuncAttributeMaxDynamicSharedMemorySize`"]
        bounds = all_of([self._solver.at_least(size.expression, 0), self._solver.at_most(size.expression, most)])
        return _or_in_words(bounds, f"`{text}` is at most {most:,}")

    def _product_at_most(self, sizes: list[Expr], most: int) -> Bounds:
        solver = self._solver
        if len(sizes) == 1:
            return solver.at_most(sizes[0], most)
        if len(sizes) == 2 and (sizes[0] == sizes[1] or all(solver.at_most(size, isqrt(most)) == [] for size in sizes)):
            return solver.at_most(sizes[0], isqrt(most))
        factors = [solver.text_of(size) for size in sizes]
        product = " * ".join(f"({factor})" if " " in factor else factor for factor in filter(None, factors))
        return None if None in factors else [Bound(product, most, is_lower=False)]


def condition_text(clauses: Iterable[Clause]) -> str | None:
    """The tightest bounds on each subject. None if they contradict each other."""
    limits: dict[str, dict[bool, int]] = {}
    for clause in clauses:
        if isinstance(clause, str):
            limits.setdefault(clause, {})
        elif isinstance(clause.limit, str):
            limits.setdefault(f"`{clause.subject}` is at least `{clause.limit}`", {})
        else:
            known = limits.setdefault(clause.subject, {})
            tighter = max if clause.is_lower else min
            known[clause.is_lower] = tighter(clause.limit, known.get(clause.is_lower, clause.limit))
    if any(len(known) == 2 and known[True] > known[False] for known in limits.values()):
        return None
    sentences = [_sentence(subject, known) for subject, known in limits.items()]
    if len(sentences) < 2:
        return "".join(sentences) or None
    comma = "," if len(sentences) > 2 or any(" and " in sentence for sentence in sentences) else ""
    return f"{', '.join(sentences[:-1])}{comma} and {sentences[-1]}"


def _sentence(subject: str, limits: dict[bool, int]) -> str:
    if len(limits) == 2 and limits[True] == limits[False]:
        return f"`{subject}` is {limits[True]:,}"
    sides = [f"at {word} {limits[side]:,}" for side, word in ((True, "least"), (False, "most")) if side in limits]
    return f"`{subject}` is {' and '.join(sides)}" if sides else subject


def _is_whole_dim3(sizes: tuple[Quantity, ...]) -> bool:
    """Whether all three sizes come from elsewhere, as those of a `dim3` parameter do."""
    leaves = [size.expression for size in sizes]
    return all(
        leaf.op is Op.SYMBOL and str(leaf.attribute)[-2:] in ("", f".{axis}", f">{axis}")
        for axis, leaf in zip("xyz", leaves, strict=True)
    )


def _or_in_words(bounds: Bounds, words: str) -> list[Clause]:
    return [words] if bounds is None else list(bounds)
