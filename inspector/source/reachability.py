"""Whether constant conditions keep the program from ever reaching a place in a function."""

from collections.abc import Sequence
from functools import cache

from inspector.formats.graph import reachable
from inspector.formats.scalars import BOOL, INT
from inspector.source.arithmetic import Number
from inspector.source.constants import Constants
from inspector.source.control import JUMPS, is_exit
from inspector.source.syntax import text_of
from inspector.source.tree import Node

_BLOCKS = ("compound_statement", "else_clause")


class Reachability:
    """Each statement is judged once, however many places are asked about."""

    def __init__(self, constants: Constants) -> None:
        self.constants = constants
        self._is_skipped: dict[Node, bool] = {}
        self._leaves: dict[Node | None, bool] = {None: False}
        self._first_exit = cache(self._find_first_exit)
        self._skipped_cases = cache(self._find_skipped_cases)

    def is_never_reached(self, site: Node) -> bool:
        """It errs towards yes, which only leaves a verdict open."""
        path = []
        while site not in self._is_skipped and site.parent and site != site.function:
            path.append((site.parent, site))
            site = site.parent
        is_skipped = self._is_skipped.get(site, False)
        for outer, inner in reversed(path):
            is_skipped = self._is_skipped[inner] = is_skipped or self._skips(outer, inner)
        return is_skipped

    def _skips(self, outer: Node, inner: Node) -> bool:
        if outer.type == "compound_statement" and inner.type == "case_statement":
            return inner in self._skipped_cases(outer)
        if outer.type in ("compound_statement", "case_statement"):
            return self._first_exit(outer) <= inner.start_byte
        condition = outer.child_by_field_name("condition")
        match outer.type:
            case "if_statement" | "conditional_expression" if inner != condition:
                is_else = inner != outer.child_by_field_name("consequence")
                return self._truth(condition) is is_else
            case "while_statement" if inner != condition:
                return self._truth(condition) is False
            case "for_statement" if inner == outer.child_by_field_name("body"):
                return self._never_loops(outer)
            case "binary_expression" if inner == outer.child_by_field_name("right"):
                settling = {"&&": False, "||": True}.get(text_of(outer.child_by_field_name("operator")))
                return settling is not None and self._truth(outer.child_by_field_name("left")) == settling
        return False

    def _truth(self, condition: Node | None) -> bool | None:
        value = self.constants.integer(text_of(condition), condition, BOOL) if condition else None
        return None if value is None else bool(value)

    def _integer(self, expression: Node | None) -> int | None:
        return self.constants.integer(text_of(expression), expression, INT) if expression else None

    def _never_loops(self, loop: Node) -> bool:
        """The condition is false for the values that the loop's own variables start with."""
        condition, start = loop.child_by_field_name("condition"), loop.child_by_field_name("initializer")
        if condition is None:
            return False
        first = {}
        for declarator in start.children_by_field_name("declarator") if start else ():
            name, value = declarator.child_by_field_name("declarator"), declarator.child_by_field_name("value")
            if name and value and (known := self.constants.evaluate(text_of(value), value)):
                first[text_of(name)] = known
        truth = self.constants.evaluate(text_of(condition), condition, first)
        return isinstance(truth, Number) and truth.value == 0

    def _find_skipped_cases(self, body: Node) -> set[Node]:
        """Those that a switch on a constant does not choose. One that it falls through to counts as skipped."""
        chosen = self._integer(body.parent and body.parent.child_by_field_name("condition"))
        if chosen is None:
            return set()
        cases = {n: n.child_by_field_name("value") for n in body.named_children if n.type == "case_statement"}
        taken = {case for case, value in cases.items() if self._integer(value) == chosen}
        return cases.keys() - taken if taken else {case for case, value in cases.items() if value}

    def _find_first_exit(self, block: Node) -> int:
        """The end of the first statement from which control never goes on to the next."""
        # Inner ones first and without recursion, since a chain of `else if` is as deep as it is long.
        for statement in reversed(reachable(block.named_children, self._unjudged_parts)):
            if statement not in self._leaves:
                self._leaves[statement] = self._judge_leaving(statement)
        return next((part.end_byte for part in block.named_children if self._leaves[part]), block.end_byte)

    def _unjudged_parts(self, statement: Node) -> Sequence[Node]:
        has_parts = statement.type in (*_BLOCKS, "if_statement") and statement not in self._leaves
        return statement.named_children if has_parts else []

    def _judge_leaving(self, statement: Node) -> bool:
        if statement.type == "if_statement":
            if_true = self._leaves[statement.child_by_field_name("consequence")]
            if_false = self._leaves[statement.child_by_field_name("alternative")]
            if if_true == if_false:
                return if_true
            return self._truth(statement.child_by_field_name("condition")) is if_true
        if statement.type in _BLOCKS:
            return any(self._leaves[part] for part in statement.named_children)
        return statement.type in JUMPS or is_exit(statement)
