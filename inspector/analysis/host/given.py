"""The values that `--assume` gives to the host's variables, and those that a path's conditions imply."""

from collections.abc import Iterable, Mapping

from inspector.analysis.host.execution.values import Values
from inspector.analysis.launch.invocations import Assumed, input_of, normal_name, rewritten, substituted
from inspector.ir.expr import Expr, Op
from inspector.ir.simplify import conjuncts, is_negation
from inspector.model.assumptions import Assumptions
from inspector.model.quantity import Input, Quantity


class GivenValues:
    def __init__(self, assumptions: Assumptions, values: Values) -> None:
        self.assumptions = assumptions
        self._values = values
        self._given = {normal_name(name): Assumed.named(name, value) for name, value in assumptions.values}
        self._bindings: dict[Expr, Assumed] = {}
        self._inputs_seen = 0
        self.open_names: dict[str, None] = {}  # of the inputs that some result depends on
        self.used_names: set[str] = set()

    def quantity(self, expression: Expr, guard: Iterable[Expr] = ()) -> Quantity:
        """The expression's value on a path, with the given values in it."""
        if expression.op is Op.CONST:
            return Quantity(expression)
        simplifier = self._values.simplifier
        if implied := self._implied(guard):
            expression = rewritten(expression, implied.get, simplifier)
        names = (str(node.attribute) for node in expression.walk() if isinstance(node.attribute, Input))
        self.open_names |= dict.fromkeys(filter(None, names))
        if not self._given:
            return Quantity(expression)
        quantity = substituted(Quantity(expression), self._current_bindings().get, simplifier)
        self.used_names.update(premise.name for premise in quantity.premises)
        return quantity

    def is_reached(self, guard: Iterable[Expr]) -> bool:
        return not self._given or all(self.quantity(condition).value != 0 for condition in guard)

    def _implied(self, guard: Iterable[Expr]) -> dict[Expr, Expr]:
        """Each condition holds, and `n == 512` also gives `n` its value."""
        simplifier, implied = self._values.simplifier, {}
        for condition in (part for whole in guard for part in conjuncts(whole)):
            if is_negation(condition):
                implied[condition.operands[0]] = simplifier.false
                continue
            implied[condition] = simplifier.true
            if condition.op is Op.EQ and not (condition.type and condition.type.is_float):
                known, unknown = sorted(condition.operands, key=lambda operand: operand.op is not Op.CONST)
                if known.op is Op.CONST:
                    implied[unknown] = known
        return implied

    def _current_bindings(self) -> dict[Expr, Assumed]:
        """A name means the inputs that it is the first name of. If there are none, it means whatever it has held."""
        nodes = self._values.simplifier.nodes
        if self._inputs_seen != self._values.input_count:
            self._inputs_seen = self._values.input_count
            holders = {node: node.attribute.names for node in nodes if isinstance(node.attribute, Input)}
            first = {node: names[:1] for node, names in holders.items()}
            self._bindings = {}
            for name, assumed in self._given.items():
                found = _named(first, name) or _named(holders, name) or _named(self._values.aliases, name)
                integers = (node for node in found if node.op is Op.SYMBOL or node not in self._values.reals)
                self._bindings |= {input_of(node) or node: assumed for node in integers}
        return self._bindings


def _named(holders: Mapping[Expr, Iterable[str]], name: str) -> list[Expr]:
    return [node for node, names in holders.items() if any(normal_name(each) == name for each in names)]
