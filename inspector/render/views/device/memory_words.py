"""Sentences about one memory access: its cost, the cause of that cost, and what would lower it."""

from collections.abc import Iterable, Iterator

from inspector.analysis.accesses.records import (
    Access,
    Advice,
    Array,
    Distance,
    LaunchAccesses,
    Padding,
    Realigned,
    Site,
    Spacing,
    Swizzle,
    UnknownCost,
    Unmerged,
)
from inspector.analysis.launch.picks import USUAL_SIZE
from inspector.model.architecture import WARP_SIZE
from inspector.render.words import count, shorten

_MAX_EXPRESSION_LENGTH = 48
_UNKNOWN_REASONS: dict[UnknownCost, str] = {
    "data": "its address depends on loaded data",
    "lanes": "which threads are active depends on run-time values",
    "argument": "its address depends on an argument whose value is unknown",
    "computation": "its address comes from an instruction that is not simulated",
    "skipped": "its address depends on a long loop that was not simulated to its end",
    "misaligned": "its address is misaligned, which aborts the kernel",
    "rule": "cuinspect has no measured rule for this instruction and access pattern",
}


def access_sentences(access: Access) -> Iterator[str]:
    """The cost comes first, then its cause, then advice."""
    yield cost_sentence(access)
    if access.spacing:
        yield _stride_sentence(access.site, access.spacing)
    if access.is_split:
        yield "A `cp.async` is split where its source and its destination do not line up within 128-byte lines."
    if full := access.full_warp_cost:
        yield f"With all threads active, it costs {cost_text(access.site, full.actual)} per request."
    if access.advice:
        yield _advice_sentence(access.site, access.advice)
    if access.swizzle:
        yield _swizzle_sentence(access.site, access.swizzle, access.advice)
    if access.unmerged:
        yield _vectorization_sentence(access.site, access.unmerged)


def access_assumptions(simulated: LaunchAccesses, accesses: Iterable[Access]) -> list[str]:
    """Sentences about all that the costs of these accesses rest on."""
    assumed = [*simulated.launch.assumed]
    assumed += (f"Assumed: every integer in `{name}` = {USUAL_SIZE:,}." for name in simulated.picked_members)
    if any(access.site.array.assumes_alignment for access in accesses):
        assumed.append("Assumed: global arrays are aligned as by `cudaMalloc`.")
    if simulated.is_from_ptx:
        assumed.append("The widths are those of the PTX, though ptxas may merge accesses to shared memory.")
    return assumed


def expression_text(access: Access) -> str:
    """An access inside a helper also names the helper's line."""
    expression = f"`{shorten(access.expression, _MAX_EXPRESSION_LENGTH)}`" if access.expression else ""
    return " at ".join(filter(None, (expression, *map(str, access.site.inside[-1:]))))


def cost_text(site: Site, cost: int) -> str:
    return count(cost, "sector" if site.space == "global" else "wavefront")


def pattern_name(access: Access) -> str | None:
    """The standard term, such as "coalesced" or "8-way bank conflict". None if the cost is unknown."""
    cost = access.cost
    if not cost:
        return None
    if access.is_split:
        return "split copy"
    if access.site.space == "global":
        if cost.actual == cost.ideal:
            return "coalesced"
        return "not sector-aligned" if isinstance(access.advice, Realigned) else "uncoalesced"
    if cost.actual == cost.ideal:
        return "conflict-free"
    ways, remainder = divmod(cost.actual, cost.ideal)
    return "bank conflict" if remainder else f"{ways}-way bank conflict"


def cost_sentence(access: Access) -> str:
    site, cost, pattern = access.site, access.cost, pattern_name(access)
    subject = expression_text(access)
    if not access.expression:
        subject = " at ".join(filter(None, (f"The {site.space} {site.kind}", subject)))
    if access.unknown == "stride" and access.spacing:
        name = access.spacing.step.argument
        return f"{subject} has a cost that depends on `{name}`. Give its value, as in `--assume '{name}=1'`."
    if not (cost and pattern):
        return f"{subject} has an unknown cost: {_UNKNOWN_REASONS[access.unknown or 'rule']}."
    figures = cost_text(site, cost.actual)
    if site.space == "global":
        figures += " per request"
    if cost.actual > cost.ideal:
        figures += f", ideal {cost.ideal}"
    if access.request and access.request.lanes < WARP_SIZE and not access.request.is_matrix:
        figures += f", with {count(access.request.lanes, 'active thread')}"
    if access.is_split:
        return f"{subject} is part of a {pattern} ({figures})."
    if site.space == "global":
        return f"{subject} is {pattern}: {figures}."
    if cost.actual == cost.ideal:
        return f"{subject} is {pattern} ({figures})."
    article = "an" if pattern.startswith(("8-", "11-", "18-")) else "a"
    return f"{subject} has {article} {pattern} ({figures})."


def _stride_sentence(site: Site, spacing: Spacing) -> str:
    step, jump, array = spacing.step, spacing.jump, site.array
    is_consecutive = abs(step.bytes) == site.bytes
    if jump is None:
        if step.bytes == 0:
            return "All threads access the same address."
        if is_consecutive:
            return "Consecutive threads access consecutive addresses."
        return f"It has a stride of {_distance(array, step)} between threads."
    if step.bytes == 0:
        within = "accesses one address"
    elif is_consecutive:
        within = "accesses consecutive addresses"
    else:
        within = f"has a stride of {_distance(array, step)}"
    across = "all groups start at the same address" if jump.bytes == 0 else f"groups are {_distance(array, jump)} apart"
    return f"Each group of {spacing.run} threads {within}, and {across}."


def _distance(array: Array, distance: Distance) -> str:
    if not distance.argument:
        return _amount(array, abs(distance.bytes))
    number, unit = _in_elements(array, abs(distance.bytes) // distance.value)
    factor = "" if number == 1 else f"{number} × "
    return f"{factor}`{distance.argument}` {unit}s"


def _in_elements(array: Array, size: int) -> tuple[int, str]:
    """`size` bytes as a number of the array's elements, or as bytes if it is not a whole number of them."""
    element_bytes = array.element_bytes or 1
    if not array.element or element_bytes == 1 or size % element_bytes:
        return size, "byte"
    return size // element_bytes, array.element if array.element in ("float", "double", "int") else "element"


def _amount(array: Array, size: int) -> str:
    return count(*_in_elements(array, size))


def _advice_sentence(site: Site, advice: Advice) -> str:
    array = site.array
    if isinstance(advice, Realigned):
        change = f"The warp starts {count(advice.offset, 'byte')} past a sector boundary, and aligning it"
    elif not isinstance(advice, Padding):
        change = "Swapping the roles of `threadIdx.x` and `threadIdx.y`"
    elif advice.is_declared:
        change = f"Padding each row to {_amount(array, advice.row + advice.bytes)}"
    else:
        change = f"Adding {_amount(array, advice.bytes)} of padding after every {_amount(array, advice.row)}"
    return f"{change} would reduce the cost to {cost_text(site, advice.cost)}."


def _swizzle_sentence(site: Site, swizzle: Swizzle, padding: Advice | None) -> str:
    is_same = padding and padding.cost == swizzle.cost
    effect = "do the same" if is_same else f"reduce the cost to {cost_text(site, swizzle.cost)}"
    return (
        f"An XOR swizzle would {effect} with no extra memory: in every access to the array, XOR the index of the "
        f"{swizzle.chunk}-byte chunk with `row % {swizzle.chunks}`, where a row is {swizzle.row:,} bytes."
    )


def _vectorization_sentence(site: Site, unmerged: Unmerged) -> str:
    accesses = f"Each thread's {unmerged.count} adjacent {site.kind}s"
    vector = f"one {unmerged.bytes}-byte {site.kind}"
    if unmerged.wide_cost is None:
        return (
            f"{accesses} cannot be vectorized into {vector}, "
            f"because the address is not always a multiple of {unmerged.bytes}."
        )
    array = f"`{site.array.name}`" if site.array.name else "the array"
    return (
        f"{accesses} were not vectorized into {vector}, because the type of {array} does not guarantee that "
        f"alignment. The address is aligned in this launch, so a vector type would reduce the cost from "
        f"{cost_text(site, unmerged.cost)} to {unmerged.wide_cost}."
    )
