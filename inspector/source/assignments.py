"""Reaching definitions for a number, or for one size of a `dim3`."""

from inspector.source.definitions import Definitions
from inspector.source.mutation import Mutations
from inspector.source.scopes import Binding
from inspector.source.syntax import text_of
from inspector.source.tree import Node

_MOST_CHANGES = 64  # each use looks at all of them


class Assignments(Definitions):
    def __init__(self, mutations: Mutations, member: str) -> None:
        """`member` is `x`, `y` or `z`, or empty for a number."""
        super().__init__(mutations, lambda call, argument: False)
        self.member = member

    def reaching(self, variable: Binding, use: Node) -> Node | None:
        is_followed = variable.is_local and "static" not in variable.specifiers
        return (
            super().reaching(variable, use) if is_followed and len(self._changes(variable)) <= _MOST_CHANGES else None
        )

    def changes_after(self, variable: Binding, use: Node) -> bool:
        """Further on in the same function."""
        changes, end = self._changes(variable), (use.function or use).end_byte
        return len(changes) > _MOST_CHANGES or any(use.start_byte < change.end_byte <= end for change in changes)

    def _change(self, mention: Node) -> Node | None:
        if self.mutations.is_read(mention):
            return None
        target = mention.parent if mention.parent and mention.parent.type == "field_expression" else mention
        statement = target.parent
        if statement is None or statement.type != "assignment_expression":
            return mention
        if target != statement.child_by_field_name("left") or not _stands_alone(statement):
            return mention
        return statement if text_of(target.child_by_field_name("field")) in ("", self.member) else None


def _stands_alone(assignment: Node) -> bool:
    """Else its result, which is the variable itself, may be changed again or bound to a reference."""
    return assignment.parent is not None and assignment.parent.type == "expression_statement"
