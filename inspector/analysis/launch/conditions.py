"""What must hold, in the source's names, for a launch with open sizes to be accepted."""

from collections.abc import Iterable
from math import isqrt, prod

from inspector.analysis.device.occupancy import MAX_BLOCK, MAX_GRID
from inspector.analysis.launch.attributes import Setting
from inspector.analysis.launch.inequalities import Bound, Bounds, all_of, at_least, at_most
from inspector.analysis.launch.invocations import Configuration, configuration_of
from inspector.analysis.launch.limits import most_shared, most_threads
from inspector.model.architecture import Arch
from inspector.model.formula import Formula
from inspector.model.program import Kernel
from inspector.model.source import Invocation, Launch
from inspector.source.arithmetic import UNTYPED
from inspector.source.formulas import formula_text, number_of

Clause = Bound | str


def required(
    launch: Launch,
    invocation: Invocation,
    kernel: Kernel,
    arch: Arch,
    settings: set[Setting],
    resident: int | None,
    *,
    is_linked: bool,
) -> list[Clause]:
    """For one kernel on one architecture, whose known sizes are accepted. `resident` is its blocks per SM."""
    texts = configuration_of(launch) or Configuration("", "")
    clauses = _block_clauses(invocation, texts, most_threads(kernel, arch, is_linked=is_linked))
    clauses += _grid_clauses(invocation, texts, kernel.cluster or ())
    if invocation.shared.value is None:
        clauses += _shared_clauses(invocation, texts, most_shared(kernel, arch, settings, is_linked=is_linked))
    if launch.callee == "cudaLaunchCooperativeKernel":
        each = f": at most {resident} per SM on {arch}" if resident else ""
        clauses.append(f"all blocks of `{texts.grid}` are resident at once{each}")
    return clauses


def _grid_clauses(invocation: Invocation, texts: Configuration, cluster: tuple[int, ...]) -> list[Clause]:
    grid = invocation.grid
    steps = [
        (axis, step) for axis, size, step in zip("xyz", grid, cluster, strict=False) if step > 1 and not size.value
    ]
    clauses: list[Clause] = [f"the grid's {axis} dimension is a multiple of {step}" for axis, step in steps]
    if _is_opaque(grid):
        return [f"`{texts.grid}` has at least 1 block, and at most {MAX_GRID[1]:,} along y and z", *clauses]
    for axis, size, limit in zip("xyz", grid, MAX_GRID, strict=True):
        if size.value is None:
            # Along x, the limit is reached only where an `int` would overflow.
            is_bounded = axis != "x" or (size.plain.is_open_name and _is_wide(size.plain))
            bounds = all_of([at_least(size, 1), at_most(size, limit) if is_bounded else []])
            clauses += _or_in_words(bounds, f"`{texts.grid}` has 1 to {limit:,} blocks along {axis}")
    return clauses


def _block_clauses(invocation: Invocation, texts: Configuration, most: int) -> list[Clause]:
    block = invocation.block
    sizes = [size for size in block if size.value is None]
    if not sizes:
        return []
    along_z = "" if block[2].value else f", at most {MAX_BLOCK[2]} along z"
    left = most // prod(size.integer or 1 for size in block)
    depth = [] if block[2].value else at_most(block[2], MAX_BLOCK[2])
    bounds = all_of([*(at_least(size, 1) for size in sizes), _product_at_most(sizes, left), depth])
    return _or_in_words(None if _is_opaque(block) else bounds, f"`{texts.block}` has 1 to {most:,} threads{along_z}")


def _shared_clauses(invocation: Invocation, texts: Configuration, most: int | None) -> list[Clause]:
    if most is None:
        return [f"`{texts.shared}` is within the kernel's `cudaFuncAttributeMaxDynamicSharedMemorySize`"]
    size = invocation.shared
    bounds = all_of([at_least(size, 0), at_most(size, most)])
    return _or_in_words(bounds, f"`{texts.shared}` is at most {most:,}")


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


def _product_at_most(sizes: list[Formula], most: int) -> Bounds:
    if len(sizes) == 1:
        return at_most(sizes[0], most)
    if len(sizes) == 2 and sizes[0].plain == sizes[1].plain and sizes[0].plain.is_open_name:
        return at_most(sizes[0], isqrt(most))
    factors = [formula_text(_as_written(size), outer=99) for size in sizes]
    return None if None in factors else [Bound(" * ".join(filter(None, factors)), most, is_lower=False)]


def _as_written(size: Formula) -> Formula:
    """`bx` rather than `block.x`, for `dim3 block(bx, by)`."""
    is_renamed = size.operator == "name" and size.operands and (formula_text(size.operands[0]) or " ").isidentifier()
    return size.operands[0] if is_renamed else size


def _is_opaque(sizes: tuple[Formula, ...]) -> bool:
    """A whole `dim3` that comes from elsewhere."""
    return all(
        size.value is None
        and (not size.operands or size.operator == "parameter")
        and size.text[-2:] in ("", f".{axis}")
        for axis, size in zip("xyz", sizes, strict=True)
    )


def _is_wide(variable: Formula) -> bool:
    scalar = number_of(variable).type
    return scalar != UNTYPED and scalar.bits > 32


def _or_in_words(bounds: Bounds, words: str) -> list[Clause]:
    return [words] if bounds is None else list(bounds)
