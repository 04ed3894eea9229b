"""The type of each SSA value and variable of a GIMPLE function.

The dump prints a typedef by its name and never defines it. But GIMPLE converts only by explicit casts, so the operands
of a copy, a phi or an arithmetic operator have one type, and that usually reveals what the name stands for.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from math import prod

from inspector.formats import gimple
from inspector.formats.gimple import Declaration, GimpleFunction, Ssa, source_name
from inspector.formats.graph import reachable
from inspector.formats.names import parse_name
from inspector.formats.scalars import DOUBLE, INT, LONG, SIZE, Scalar, scalar_named

POINTER = SIZE._replace(name="pointer")

_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_SHIFTS = ("<<", ">>", "r<<", "r>>")
_INTERNAL = {"sizetype": SIZE, "ssizetype": LONG, "bitsizetype": SIZE}
# Used only if nothing in the function reveals them, because a program may define these names differently.
_CONVENTIONAL = {"size_type": SIZE, "difference_type": LONG, "cudaError": INT, "cudaError_t": INT}


def plain_type(text: str) -> str:
    """Without gcc's numbers and qualifiers."""
    return " ".join(re.sub(r"D\.\d+|\b(?:const|volatile|register|restrict)\b", "", text).split())


@cache
def scalar_of(text: str) -> Scalar | None:
    """None for a class, and for a typedef or an enumeration."""
    name = plain_type(text)
    if name.endswith(("*", "&")) or "(*" in name:
        return POINTER
    return _INTERNAL.get(name) or scalar_named(name)


def size_of(text: str, lengths: tuple[int | None, ...] = ()) -> int | None:
    """The bytes of a scalar or of an array of scalars. `text` may end in array bounds of its own."""
    element, bracket, bounds = text.partition("[") if text.endswith("]") else (text, "", "")
    counts = [*lengths, *(int(n) if n.isdigit() else None for n in re.findall(r"\[([^]]*)\]", bracket + bounds))]
    scalar = scalar_of(element)
    return None if scalar is None or None in counts else scalar.bits // 8 * prod(filter(None, counts))


def variable_of(ssa_name: str) -> str:
    """`n_3` is a version of `n`. The result is empty for a temporary."""
    return ssa_name.rpartition("_")[0]


class Types:
    def __init__(self, function: GimpleFunction) -> None:
        self._function = function
        self._by_variable: defaultdict[str, set[str]] = defaultdict(set)
        for name, declaration in function.declarations.items():
            self._by_variable[source_name(name)].add(declaration.type)
        self._casts = {s.target.name: s.type for s in self._iter_assignments() if isinstance(s.target, Ssa) and s.type}
        self._inferred: dict[str, Scalar | None] = {}
        self._links: dict[str, list[str | Scalar]] | None = None

    def text(self, name: str) -> str | None:
        """An SSA value's type as it is written. None if variables of several types share its name."""
        if declaration := self._function.declarations.get(name):
            return declaration.type
        if name.endswith("(D)"):
            for parameter in self._function.parameters:
                if source_name(parameter) == variable_of(name) != "":
                    return self._function.declarations[parameter].type
        candidates = self._by_variable.get(variable_of(name) or "?", set())
        return next(iter(candidates)) if len(candidates) == 1 else self._casts.get(name)

    def declaration(self, name: str) -> Declaration | None:
        return self._function.declarations.get(name)

    def scalar(self, name: str) -> Scalar | None:
        text = self.text(name)
        if text and (known := scalar_of(text)):
            return known
        if name not in self._inferred:
            links = self._links = self._links or self._find_links()
            starts: list[str | Scalar] = [name, text.removeprefix("const ")] if text else [name]
            group = reachable(starts, lambda member: links.get(member, ()) if isinstance(member, str) else ())
            found = [member for member in group if isinstance(member, Scalar)]
            # A real literal says only that the type is a floating-point one, so any other evidence comes first.
            best = min(found, key=lambda scalar: scalar is DOUBLE, default=_CONVENTIONAL.get(plain_type(text or "")))
            self._inferred.update(dict.fromkeys((member for member in group if isinstance(member, str)), best))
        return self._inferred[name]

    def _iter_assignments(self) -> Iterator[gimple.Assign]:
        for block in self._function.blocks:
            for statement, _ in block.statements:
                if isinstance(statement, gimple.Assign):
                    yield statement
                elif isinstance(statement, gimple.Condition) and statement.test:
                    yield statement.test

    def _iter_same_typed(self) -> Iterator[list[gimple.Operand]]:
        for block in self._function.blocks:
            yield from ([s.target, *s.sources.values()] for s, _ in block.statements if isinstance(s, gimple.Phi))
        for statement in self._iter_assignments():
            if statement.operator in _COMPARISONS:
                yield list(statement.operands)
            elif statement.operator in _SHIFTS:
                yield [statement.target, statement.operands[0]]
            elif statement.operator not in ("cast", "ABSU"):
                yield [statement.target, *statement.operands]

    def _find_links(self) -> dict[str, list[str | Scalar]]:
        """A graph of SSA names, typedefs and known types, in which an edge joins equal types."""
        links: defaultdict[str, list[str | Scalar]] = defaultdict(list)

        def link(first: str, second: str | Scalar) -> None:
            links[first].append(second)
            if isinstance(second, str):
                links[second].append(first)

        for operands in self._iter_same_typed():
            names = [operand.name for operand in operands if isinstance(operand, Ssa)]
            known = [scalar_of(self.text(name) or "") for name in names]
            if POINTER in known:  # an offset or a difference has another type
                continue
            for name, scalar in zip(names, known, strict=True):
                link(names[0], name)
                if text := self.text(name):
                    link(name, scalar or text.removeprefix("const "))
            if names and any(isinstance(operand, float) for operand in operands):
                link(names[0], DOUBLE)
        # The mangled name has the parameters' real types. It leaves out `this`.
        mangled = parse_name(self._function.symbol).parameters or ()
        for parameter, real in zip(reversed(self._function.parameters), reversed(mangled), strict=False):
            if scalar := scalar_named(real):
                link(self._function.declarations[parameter].type.removeprefix("const "), scalar)
        return links
