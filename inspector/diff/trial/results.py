"""Compares what two runs left in global memory, and what they printed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inspector.diff.trial.data import Element, element_of, is_float
from inspector.diff.trial.hazards import line_of
from inspector.diff.trial.runner import Array, Result, Write
from inspector.diff.trial.subject import Subject
from inspector.ir.operations import Operation
from inspector.model.trial import Difference, Mismatch, TrialLaunch

_ROUNDING_ULPS = {2: 8, 4: 1 << 10, 8: 1 << 20}  # by the size of a float: the error that reordered sums can build up
_FLOAT_TYPES = {"f16": "half", "bf16": "bfloat16", "f32": "float", "f64": "double"}


def first_difference(
    runs: Sequence[Result], subjects: Sequence[Subject], launches: tuple[TrialLaunch, ...], *, is_sample: bool = False
) -> Difference | None:
    """A hazard that only one side has, and the most serious mismatch, if there is either."""
    is_complete = not any(run.outcome.stop for run in runs)
    mismatches = _iter_mismatches(runs, subjects, is_sample) if is_complete else ()
    mismatch = min(mismatches, key=lambda each: each.is_rounding_only, default=None)
    for side in (1, 0):
        others = {hazard.category for hazard in runs[1 - side].hazards}
        if own := next((hazard for hazard in runs[side].hazards if hazard.category not in others), None):
            return Difference(launches, mismatch, own, is_hazard_new=side == 1)
    return Difference(launches, mismatch) if mismatch else None


def _iter_mismatches(runs: Sequence[Result], subjects: Sequence[Subject], is_sample: bool) -> Iterator[Mismatch]:
    """At most one for each array. If only some blocks ran, only the elements that both sides stored are compared."""
    old, new = runs
    for key, after in new.arrays.items():
        before = old.arrays.get(key)
        if before and (before.writes or after.writes):
            mismatch = _ArrayPair((before, after), runs, subjects).first_mismatch(is_sample)
            if mismatch:
                yield mismatch
    lost, gained = Counter(old.printed) - Counter(new.printed), Counter(new.printed) - Counter(old.printed)
    if (lost or gained) and not is_sample:  # the order in which threads print is not defined
        yield Mismatch(None, 0, next(iter(lost), None), next(iter(gained), None), max(lost.total(), gained.total()))


def accumulators(runs: Sequence[Result]) -> set[str]:
    """The buffers that one side only stores to, and the other only updates atomically, so that it needs zeros."""
    kinds = [{key: {each.is_atomic for each in array.writes} for key, array in run.arrays.items()} for run in runs]
    return {key for key, old in kinds[0].items() if (old, kinds[1].get(key)) in (({False}, {True}), ({True}, {False}))}


def _uses_atomic_results(run: Result) -> bool:
    """If so, what a thread does can depend on the order in which atomics happen to execute."""
    results = {register for each in run.executed if each.opcode.base == "atom" for register in each.results}
    return bool(results) and any(register in results for each in run.executed for register in each.uses)


class _ArrayPair:
    def __init__(self, arrays: Sequence[Array], runs: Sequence[Result], subjects: Sequence[Subject]) -> None:
        self._arrays, self._runs, self._subjects = arrays, runs, subjects
        self._start = max(array.start for array in arrays)
        self._size = max(0, min(array.start + array.contents.size for array in arrays) - self._start)

    def first_mismatch(self, is_sample: bool) -> Mismatch | None:
        old, new = (array.contents[self._start - array.start :][: self._size] for array in self._arrays)
        differs = old != new
        if is_sample:
            differs &= self._stored(self._arrays[0]) & self._stored(self._arrays[1])
        if not differs.any():
            return None
        element = self._element(int(differs.argmax()))
        length = self._size // element.itemsize * element.itemsize
        indexes = np.unique(np.flatnonzero(differs[:length]) // element.itemsize)
        old_values, new_values = (side[:length].view(element)[indexes] for side in (old, new))
        if all(map(_uses_atomic_results, self._runs)) and _is_permutation(old_values, new_values):
            return None
        is_equal = np.zeros(indexes.size, bool)
        is_rounding = is_equal
        if is_float(element):
            old_values, new_values = old_values.astype(np.float64), new_values.astype(np.float64)
            is_equal = np.isnan(old_values) & np.isnan(new_values)
            is_rounding = is_equal | _is_rounding(old_values, new_values, element)
            if any(map(_has_float_atomics, self._runs)):  # their order is not defined, so neither is their rounding
                is_equal = is_rounding
        if is_equal.all():
            return None
        first = int(is_equal.argmin() if is_rounding.all() else is_rounding.argmin())
        offset = self._start + int(indexes[first]) * element.itemsize
        writers = [_last_write(array, offset, element.itemsize) for array in self._arrays]
        return Mismatch(
            self._arrays[1].name,
            offset // element.itemsize,
            _number(old_values[first], element),
            _number(new_values[first], element),
            count=int((~is_equal).sum()),
            is_rounding_only=bool(is_rounding.all()),
            stored_at=tuple(
                line_of(write.operation, write.callers, subject.user_files) if write else None
                for subject, write in zip(self._subjects, writers, strict=True)
            ),
            is_stored=tuple(write is not None for write in writers),
        )

    def _stored(self, array: Array) -> NDArray[np.bool_]:
        """The bytes that plain stores wrote. An atomic's total depends on the blocks that did not run."""
        mask = np.zeros(array.contents.size, bool)
        for write in array.writes:
            mask[write.offsets[:, None] + np.arange(write.size)] = not write.is_atomic
        return mask[self._start - array.start :][: self._size]

    def _element(self, position: int) -> Element:
        """Without a declared type, the instruction that computed the stored value tells whether it is a float."""
        for array in self._arrays:
            if array.element is not None:
                return array.element
        writes = [_last_write(array, self._start + position, 1) for array in self._arrays]
        for write, subject in zip(writes, self._subjects, strict=True):
            element = element_of(_stored_type(write.operation, subject)) if write else None
            if element is not None:
                return element
        bits = next((write.operation.opcode.bits for write in writes if write), 32)
        return np.dtype(f"u{min(max(bits, 8), 64) // 8}")


def _stored_type(store: Operation, subject: Subject) -> str:
    """The C++ name of the first float type among the store and the instructions that computed its value."""
    pending, seen = [store], {store}
    for operation in pending:
        types = operation.opcode.types
        if types and types[0].removesuffix("x2") in _FLOAT_TYPES:
            return _FLOAT_TYPES[types[0].removesuffix("x2")]
        if operation is store or operation.opcode.base in ("mov", "selp", "shfl"):
            writers = [each for each in subject.operations if set(each.results) & set(operation.uses)]
            pending += (each for each in writers if each not in seen)
            seen.update(writers)
    return ""


def _last_write(array: Array, offset: int, size: int) -> Write | None:
    position = offset - array.start
    covering = (
        w for w in reversed(array.writes) if ((w.offsets < position + size) & (position < w.offsets + w.size)).any()
    )
    return next(covering, None)


def _is_permutation(old: NDArray[Any], new: NDArray[Any]) -> bool:
    bits = f"u{old.itemsize}"
    return np.array_equal(np.sort(old.view(bits)), np.sort(new.view(bits)))


def _has_float_atomics(run: Result) -> bool:
    return any(each.opcode.base in ("atom", "red") and "f" in each.opcode.type for each in run.executed)


def _is_rounding(old: NDArray[np.float64], new: NDArray[np.float64], element: Element) -> NDArray[np.bool_]:
    """The tolerance is relative to a typical element, since cancellation leaves some sums near zero."""
    epsilon = float(np.spacing(np.ones(1, element))[0])
    with np.errstate(invalid="ignore", over="ignore"):
        magnitudes = np.maximum(np.abs(old), np.abs(new))
        is_finite = np.isfinite(magnitudes)
        scale = np.maximum(magnitudes, np.median(magnitudes[is_finite]) if is_finite.any() else 0)
        is_close = is_finite & (np.abs(old - new) <= _ROUNDING_ULPS[element.itemsize] * epsilon * scale)
        # Small whole numbers are exact, so a difference between them is not rounding, however small.
        are_exact = (old == np.round(old)) & (new == np.round(new)) & (magnitudes * epsilon < 1 / 256)
        is_rounding: NDArray[np.bool_] = is_close & ~(are_exact & (old != new))
    return is_rounding


def _number(value: Any, element: Element) -> int | float:
    """A float gets the fewest digits that identify it in its own type."""
    if not is_float(element):
        return int(value)
    return float(value if element.itemsize == 8 else str(np.float32(value)))
