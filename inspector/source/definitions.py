"""Reaching definitions: the one place where a pointer variable got the value that a use of it sees."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from inspector.source.calls import call_taking, is_null, library_callee, with_casts
from inspector.source.control import always_precedes, contains, iter_controls
from inspector.source.mutation import Mutations
from inspector.source.scopes import Binding
from inspector.source.syntax import text_of
from inspector.source.tree import Node, iter_descendants, nearest

_READING_PARENTS = ("subscript_expression", "field_expression", "delete_expression")
_READING_FUNCTIONS = re.compile(r"free|copy|copy_n|equal|generate|sort|accumulate|thrust::raw_pointer_cast")


class Definitions:
    def __init__(self, mutations: Mutations, sets_argument: Callable[[Node, Node], bool]) -> None:
        """`sets_argument(call, argument)` says that a call stores through that `&pointer`, and does not keep it."""
        self.mutations, self.scopes = mutations, mutations.scopes
        self.sets_argument = sets_argument
        self._changes = cache(lambda binding: list(self._iter_changes(binding)))
        self._first_label = cache(_first_label)

    def reaching(self, variable: Binding, use: Node) -> Node | None:
        """An assignment, a call that sets it, or its own name where it is as it was declared. None if in doubt."""
        function = use.function
        if function is None or function.has_error or "volatile" in variable.specifiers:
            return None
        if self._first_label(function) < use.start_byte:  # a `goto` may come from anywhere
            return None
        changes = self._changes(variable)
        if any(change.function != function or nearest(change, "lambda_expression") for change in changes):
            return None
        earlier = [change for change in changes if change.end_byte <= use.start_byte]
        if any(not change.named_children for change in earlier):  # a reference to it may be about
            return None
        last = earlier[-1] if earlier else variable.name
        lives_on = not variable.is_local or "static" in variable.specifiers
        if (earlier and not always_precedes(last, use)) or (not earlier and lives_on):
            return None
        # What comes later in a loop comes earlier in its next turn, and a lambda can be called at any time.
        repeats = [c for c in iter_controls(use) if c.kind != "branch" and not contains(c.part, last)]
        later = changes[len(earlier) :]
        if any(c.kind == "lambda" or contains(c.statement, change) for c in repeats for change in later):
            return None
        return last

    def possible(self, variable: Binding, use: Node) -> list[Node]:
        """Of a local: the one that reaches the use, or else all. Empty if any of them is not understood."""
        if reaching := self.reaching(variable, use):
            return [reaching]
        changes = self._changes(variable)
        is_plain = all(change.type == "assignment_expression" for change in changes)
        return [variable.name, *changes] if is_plain and use.function and not use.function.has_error else []

    def _iter_changes(self, variable: Binding) -> Iterator[Node]:
        """In order. One that is not understood is given as the mention itself."""
        name, scope = text_of(variable.name), variable.scope
        span = (variable.name.end_byte, scope.end_byte) if variable.is_local else (0, self.scopes.syntax.root.end_byte)
        for mention in self.scopes.mentions_between(name, *span):
            is_meant = mention != variable.name and self.scopes.look_up(name, mention) in (variable, None)
            if is_meant and mention.type != "field_identifier" and (change := self._change(mention)):
                yield change

    def _change(self, mention: Node) -> Node | None:
        while mention.parent and mention.parent.type == "parenthesized_expression":
            mention = mention.parent
        parent = mention.parent
        if parent is None or parent.type in _READING_PARENTS or self.mutations.is_read(mention):
            return None
        if parent.type == "assignment_expression" and text_of(parent.child_by_field_name("operator")) == "=":
            return parent
        if parent.type == "pointer_expression":
            address = with_casts(parent)
            if (call := call_taking(address)) and self.sets_argument(call, address):
                return call
        elif (call := call_taking(mention)) and _READING_FUNCTIONS.fullmatch(library_callee(call, self.scopes)):
            return None
        return next(node for node in iter_descendants(mention) if not node.named_children)


def assigned_value(definition: Node, variable: Binding) -> Node | None:
    """The expression that an assignment or a declaration gives it, unless that is null."""
    if definition.type == "assignment_expression":
        value = definition.child_by_field_name("right")
    else:
        value = variable.declarator.child_by_field_name("value")
    if value and value.type in ("argument_list", "initializer_list"):
        value = value.named_children[0] if len(value.named_children) == 1 else None
    return None if value is None or is_null(value) else value


def _first_label(function: Node) -> int:
    labels = (node.start_byte for node in iter_descendants(function) if node.type == "labeled_statement")
    return next(labels, function.end_byte)
