"""Findings about addresses that are misaligned, or wrong because a 32-bit index wrapped around."""

from collections.abc import Iterator, Sequence
from math import prod

from inspector.analysis.checks.launch import CheckedLaunch
from inspector.analysis.checks.places import integer_of, place_of, pointer_of
from inspector.analysis.threads.inequalities import LaunchValues
from inspector.ir.effects import Atomic, Load, Store
from inspector.ir.expr import Expr
from inspector.ir.simplify import is_extension
from inspector.ir.sums import terms_of, to_signed
from inspector.model.device_findings import IndexOverflow, Misaligned
from inspector.sim.launch import Launch
from inspector.sim.observers.alignment import Misalignment
from inspector.sim.observers.check import AccessWitness
from inspector.sim.observers.large_indexes import LargeIndex
from inspector.sim.threads import ThreadId

_INDEX_BITS = 32
_INDEX_RANGE = 1 << _INDEX_BITS


def iter_misalignments(checked: CheckedLaunch, observed: Sequence[Misalignment], advises: bool) -> Iterator[Misaligned]:
    """Only the first, since it aborts the launch."""
    access = observed[0].access
    actor, pointer = checked.actor(access), pointer_of(checked, access)
    yield Misaligned(
        actor,
        access.kind,
        place_of(checked, access),
        (access.region.start + access.offset) % access.size,
        pointer.offset if pointer else 0,
        kernel=checked.kernel.name,
        at=actor.at,
    )


def iter_overflows(checked: CheckedLaunch, observed: Sequence[LargeIndex], advises: bool) -> Iterator[IndexOverflow]:
    """Only the first, since one index usually serves several arrays."""
    for access in (each.access for each in observed):
        for intended, wrapped, stride in _iter_wrapped_indexes(checked, access):
            offset = access.offset + (intended - wrapped) * stride
            if intended > 0 and offset >= 0 and (access.region.size is None or offset < access.region.size):
                actor, place = checked.actor(access), place_of(checked, access)
                yield IndexOverflow(
                    actor, access.kind, place, intended, wrapped, kernel=checked.kernel.name, at=actor.at
                )
                return


def _iter_wrapped_indexes(checked: CheckedLaunch, access: AccessWitness) -> Iterator[tuple[int, int, int]]:
    """Each 32-bit term of the address that wrapped: its exact value, its wrapped value, and its stride in bytes."""
    effect = None if access.callers else checked.function.semantics(access.operation).effect
    if isinstance(effect, Load | Store | Atomic):
        launch = checked.launch
        values = LaunchValues(checked.function, Launch(launch.grid, launch.block, [*map(integer_of, launch.arguments)]))
        for factors, stride in terms_of(values.at(access.operation, effect.address)).items():
            if len(factors) == 1 and is_extension(factors[0]) and factors[0].operands[0].bits == _INDEX_BITS:
                exact = _exact_value(factors[0].operands[0], access.thread) or 0
                wrapped = to_signed(exact, _INDEX_BITS) if factors[0].is_signed else exact % _INDEX_RANGE
                if wrapped != exact:
                    yield exact, wrapped, stride
    # An index that a loop computes has no formula, but only a wrapped one lands this far before a large allocation.
    if access.region.size and (index := access.offset // access.size) < -(_INDEX_RANGE >> 8):
        yield index + _INDEX_RANGE, index, access.size


def _exact_value(index: Expr, thread: ThreadId) -> int | None:
    """A polynomial in the thread's and the block's indices, over the integers."""
    known: dict[object, int] = {
        f"{stem}.{axis}": value
        for stem, place in (("%tid", thread.thread), ("%ctaid", thread.block))
        for axis, value in zip("xyz", place, strict=True)
    }
    terms = terms_of(index)
    if not all(factor.attribute in known for factors in terms for factor in factors):
        return None
    return sum(weight * prod(known[factor.attribute] for factor in factors) for factors, weight in terms.items())
