"""An access's cost and its cause, in the user's names."""

from collections.abc import Iterator

from inspector.analysis.accesses.advice import Advice, Padding, Realigned
from inspector.analysis.accesses.causes import Distance, Spacing
from inspector.analysis.accesses.finder import Access
from inspector.analysis.accesses.requests import Array, Site, Unknown
from inspector.analysis.accesses.widths import Unmerged
from inspector.ir.evaluator.values import WARP_SIZE
from inspector.render.words import count, shorten

_LONGEST_EXPRESSION = 48
_UNKNOWN: dict[Unknown, str] = {
    "data": "the address depends on loaded data",
    "lanes": "which threads take part depends on values that are known only at run time",
    "argument": "the address depends on an argument whose value is not known",
    "computation": "the address comes from a computation that cuinspect does not follow",
    "turns": "the address depends on a long loop that was not followed to its end",
    "rule": "no measured rule covers this instruction with these lanes",
}


def subject(access: Access) -> str:
    site = access.site
    return f"`{shorten(access.expression, _LONGEST_EXPRESSION)}`" if access.expression else f"{site.space} {site.kind}"


def units(site: Site, number: int) -> str:
    return count(number, "sector" if site.space == "global" else "wavefront")


def access_sentences(access: Access) -> Iterator[str]:
    yield f"{subject(access)}: {cost_clause(access)}."
    if access.advice:
        yield _advice(access.site, access.advice)
    if access.unmerged:
        yield _unmerged(access.site, access.unmerged)


def cost_clause(access: Access) -> str:
    site, cost, request = access.site, access.cost, access.request
    if not cost:
        full = request.cost_at(request.places) if access.unknown == "lanes" else None
        if_all = f". If all do, a request takes {units(site, full.actual)}" if full else ""
        return f"{_UNKNOWN[access.unknown or 'rule']}, so the cost is unknown{if_all}"
    result = f"a request {'touches' if site.space == 'global' else 'takes'} {units(site, cost.actual)}"
    if request.lanes < WARP_SIZE:
        result = result.replace("a request", f"a request of {count(request.lanes, 'thread')}")
    result += ", which is the least" if cost.actual == cost.ideal else f" where {cost.ideal} would do"
    causes = [_spacing(site, access.spacing)] if access.spacing else []
    if isinstance(access.advice, Realigned):
        causes.append(f"the first is {count(access.advice.offset, 'byte')} into a sector")
    elif site.space == "shared" and cost.actual > cost.ideal:
        result = (
            f"they meet in the same banks, and {result}" if causes else f"threads meet in the same banks, so {result}"
        )
    return f"{', and '.join(causes)}, so {result}" if causes else result


def _spacing(site: Site, spacing: Spacing) -> str:
    step, jump, run = spacing.step, spacing.jump, spacing.run
    if jump is None:
        if step.bytes == 0:
            return "all threads use one address"
        if abs(step.bytes) == site.bytes:
            return "neighbouring threads use neighbouring addresses"
        return f"neighbouring threads are {_distance(site.array, step)} apart"
    if step.bytes == 0:
        return f"every {run} threads share an address, at steps of {_distance(site.array, jump)}"
    within = "side by side" if abs(step.bytes) == site.bytes else f"{_distance(site.array, step)} apart"
    rows = "all start at one address" if jump.bytes == 0 else f"start {_distance(site.array, jump)} apart"
    return f"threads are {within} in runs of {run}, which {rows}"


def _distance(array: Array, distance: Distance) -> str:
    if not distance.argument:
        return _amount(array, abs(distance.bytes))
    number, unit = _in_elements(array, abs(distance.bytes) // distance.value)
    return f"`{distance.argument}` {unit}s" if number == 1 else f"{number} × `{distance.argument}` {unit}s"


def _in_elements(array: Array, size: int) -> tuple[int, str]:
    if array.element and array.element_bytes and array.element_bytes > 1 and size % array.element_bytes == 0:
        return size // array.element_bytes, array.element if array.element in ("float", "double", "int") else "element"
    return size, "byte"


def _amount(array: Array, size: int) -> str:
    return count(*_in_elements(array, size))


def _advice(site: Site, advice: Advice) -> str:
    cost, array = units(site, advice.cost), site.array
    if isinstance(advice, Realigned):
        return f"From the start of a sector it touches {cost}."
    if not isinstance(advice, Padding):
        return f"With `threadIdx.x` and `threadIdx.y` in each other's roles this touches {cost}."
    if advice.is_declared:
        return f"With rows of {_amount(array, advice.row + advice.bytes)} this takes {cost}."
    return f"With {_amount(array, advice.bytes)} of padding after every {_amount(array, advice.row)} this takes {cost}."


def _unmerged(site: Site, unmerged: Unmerged) -> str:
    size, name = unmerged.bytes, f"`{site.array.name}`" if site.array.name else "the array"
    apart = f"A thread's {unmerged.count} adjacent {site.kind}s"
    if unmerged.wide_cost is None:
        return f"{apart} cannot be one of {size} bytes, because their address is not always a multiple of {size}."
    return (
        f"{apart} did not become one of {size} bytes, because the type of {name} does not promise that alignment. "
        f"It does hold here, so as one vector they would touch {units(site, unmerged.wide_cost)} "
        f"in place of {unmerged.cost}."
    )
