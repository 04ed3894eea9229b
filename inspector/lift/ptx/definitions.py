"""The entry that an opcode has in one of the tables of rules."""

from collections.abc import Callable
from typing import NamedTuple

from inspector.ir.effects import Semantics, Space
from inspector.ir.operations import Role
from inspector.lift.ptx.operands import Operands

# A rule returns None for a form of its opcode that it does not model.
Rule = Callable[[Operands], Semantics | None]


class Definition(NamedTuple):
    role: Role
    rule: Rule | None
    has_result: bool  # whether the first operand is written
    modifiers: frozenset[str] | None = None  # any other makes the instruction unknown. None allows all
    writes: tuple[Space, ...] | None = None  # all that an unmodelled form can change. None if that is not known
    sources: str | None = None

    def reading(self, sources: str) -> "Definition":
        """Gives the type of each source, where that is not the opcode's last type (T). D is its first type."""
        return self._replace(sources=sources)


def pure(rule: Rule | None, modifiers: str = "") -> Definition:
    """Its results depend on its operands alone."""
    return Definition("pure", rule, True, frozenset(modifiers.split()), ())


def load(rule: Rule | None) -> Definition:
    """It reads memory or other threads' registers, and changes nothing but its results."""
    return Definition("load", rule, True, writes=())


def effect(rule: Rule | None, has_result: bool = False, writes: tuple[Space, ...] | None = None) -> Definition:
    return Definition("effect", rule, has_result, writes=writes)


def branch(rule: Rule) -> Definition:
    return Definition("branch", rule, False, frozenset({"uni", "idx"}))


def each(names: str, definition: Definition) -> dict[str, Definition]:
    return dict.fromkeys(names.split(), definition)
