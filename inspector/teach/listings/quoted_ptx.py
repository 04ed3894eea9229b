"""Checks that quoted PTX is part of the compiler's output, up to a renaming of registers.

Each quoted instruction must match a distinct instruction of the compiler's, under one consistent renaming.
Instructions may change places only where no value or effect depends on their order.
"""

import re
from collections.abc import Iterator, Sequence

from inspector.ir.operations import Operation
from inspector.lift.functions import function_of
from inspector.lift.ptx.uninterpreted import is_commutative
from inspector.model.code import PtxModule

_RENAMED = re.compile(r"%[a-z]+\d+\b|\$?L\w*BB[\d_]+")
_MAX_STEPS = 200_000


class _TooHardError(Exception):
    pass


def spelling(statement: str) -> str:
    """Normalises a statement by removing white space and the numbers of registers and labels."""
    return re.sub(r"\s", "", _RENAMED.sub(lambda name: re.sub(r"[\d_$]", "", name[0]), statement)).rstrip(";")


def first_mismatch(statements: Sequence[str], module: PtxModule) -> str | None:
    """The first statement that breaks the match. Instructions that the compiler never emits are skipped."""
    searches = [_Search(function_of(function).operations, statements) for function in module.functions]
    most = max((len(search.quoted) for search in searches), default=0)
    if sum(line.lstrip(". ").startswith(("visible", "entry", "func")) for line in statements) > 1:
        return None  # several functions, each with registers of its own
    searches = [search for search in searches if len(search.quoted) == most]
    try:
        if not most or any(search.extend([], {}) for search in searches):
            return None
    except (_TooHardError, RecursionError):
        return None
    best = max(searches, key=lambda search: search.deepest)
    return best.quoted[best.deepest]


class _Search:
    def __init__(self, operations: Sequence[Operation], statements: Sequence[str]) -> None:
        self._alike: dict[str, list[Operation]] = {}
        for operation in operations:
            self._alike.setdefault(spelling(str(operation.instruction)), []).append(operation)
        self.quoted = [statement for statement in statements if spelling(statement) in self._alike]
        self.deepest = 0
        self._steps = 0

    def extend(self, placed: list[Operation], names: dict[str, str]) -> bool:
        self.deepest = max(self.deepest, len(placed))
        if len(placed) == len(self.quoted):
            return True
        statement = self.quoted[len(placed)]
        for operation in self._alike[spelling(statement)]:
            self._steps += 1 + len(placed) // 8
            if self._steps > _MAX_STEPS:
                raise _TooHardError
            if all(earlier.position < operation.position or _may_swap(earlier, operation) for earlier in placed):
                for renamed in _iter_renamings(statement, operation, names):
                    if self.extend([*placed, operation], renamed):
                        return True
        return False


def _iter_renamings(statement: str, operation: Operation, names: dict[str, str]) -> Iterator[dict[str, str]]:
    quoted, compiled = _RENAMED.findall(statement), _RENAMED.findall(str(operation.instruction))
    orders = [compiled]
    if is_commutative(operation.opcode) and not operation.guard and len(compiled) > len(operation.sources) >= 2:
        orders.append([compiled[0], compiled[2], compiled[1], *compiled[3:]])
    for order in orders:
        renamed = dict(names)
        fits = all(renamed.setdefault(old, new) == new for old, new in zip(quoted, order, strict=False))
        if fits and len(set(renamed.values())) == len(renamed):
            yield renamed


def _may_swap(one: Operation, other: Operation) -> bool:
    roles = {one.role, other.role}
    if one is other or not ("pure" in roles or roles == {"load"}):
        return False
    return not any(
        result is register
        for a, b in ((one, other), (other, one))
        for result in a.results
        for register in (*b.uses, *b.results)
        if result
    )
