"""A kernel's integer locals that never change, so that margin notes can call a register by its name."""

import re
from contextlib import suppress

from msgspec.structs import replace

from inspector.ir.expr import Expr, Op, binary, constant, symbol
from inspector.ir.types import Type
from inspector.model.source import FixedLocal, Function, Location
from inspector.source.arithmetic import Number
from inspector.source.constants import Constants
from inspector.source.outline import Outline
from inspector.source.scopes import Binding, binding_at
from inspector.source.syntax import declared_name, text_of
from inspector.source.tree import Node, iter_descendants

Locals = tuple[FixedLocal, ...]
_WIDE_INTEGER = re.compile(r"(?:(?:unsigned|long|int|(?:std::)?size_t|u?int64_t)\s*)+")
_OPERATORS = {"+": Op.ADD, "-": Op.SUB, "*": Op.MUL}


def with_fixed_locals(functions: tuple[Function, ...], passes: list[tuple[Outline, Constants]]) -> tuple[Function, ...]:
    """Only where every device pass has the same ones."""
    found: dict[tuple[Location, str | None], set[Locals]] = {}
    for outline, constants in passes:
        for definition in outline.definitions:
            function = definition.function
            if function.space == "kernel":
                found.setdefault((function.at, function.name), set()).add(_fixed_locals(definition.node, constants))
    agreed = {key: options.pop() for key, options in found.items() if len(options) == 1}
    return tuple(replace(f, fixed_locals=agreed.get((f.at, f.name), ())) for f in functions)


def _fixed_locals(kernel: Node, constants: Constants) -> Locals:
    fixed: dict[str, FixedLocal] = {}
    for binding in _declared_in(kernel):
        name = text_of(binding.name)
        scalar = constants.scopes.scalar(binding.type_text, binding.owner)
        is_index = binding.type_text == "auto" or (scalar and not scalar.is_float and scalar.bits >= 32)
        value = binding.declarator.child_by_field_name("value")
        if is_index and not binding.shape and value and _is_fixed(name, kernel, constants):
            inputs = (text_of(node) for node in iter_descendants(binding.declarator) if node.type == "identifier")
            if all(_is_fixed(other, kernel, constants) for other in inputs):
                with suppress(RecursionError):
                    formula = _polynomial(value, kernel, constants)
                    fixed[name] = FixedLocal(name, formula, scalar and scalar.is_signed, scalar.bits if scalar else 32)
    return tuple(fixed.values())


def _polynomial(node: Node, kernel: Node, constants: Constants) -> Expr:
    """Whatever is no sum, product or constant is a symbol: its text, or `<0>` for the first template parameter."""
    operator, parts = text_of(node.child_by_field_name("operator")), node.named_children
    is_wrapper = node.type in ("parenthesized_expression", "initializer_list", "argument_list") and len(parts) == 1
    if is_wrapper or (node.type == "cast_expression" and _WIDE_INTEGER.fullmatch(text_of(parts[0]))):
        return _polynomial(parts[-1], kernel, constants)
    text = text_of(node)
    if node.type == "binary_expression" and operator in _OPERATORS:
        left, right = (_polynomial(part, kernel, constants) for part in (parts[0], parts[-1]))
        return binary(_OPERATORS[operator], left, right)
    value = constants.evaluate(text, node)
    if isinstance(value, Number) and isinstance(value.value, int):
        return constant(value.value, 64)
    parameters = _template_parameters(kernel)
    return symbol(f"<{parameters.index(text)}>" if text in parameters else "".join(text.split()), Type.S64)


def _template_parameters(kernel: Node) -> list[str]:
    is_template = kernel.parent is not None and kernel.parent.type == "template_declaration"
    listed = kernel.parent.child_by_field_name("parameters") if kernel.parent and is_template else None
    return [text_of(item.child_by_field_name("declarator")) for item in listed.named_children] if listed else []


def _is_fixed(name: str, kernel: Node, constants: Constants) -> bool:
    """It has one meaning and one value throughout the kernel."""
    own = [b for b in constants.scopes.bindings(name) if kernel.start_byte <= b.name.start_byte < kernel.end_byte]
    return len(own) <= 1 and not any(map(constants.mutations.can_change, own))


def _declared_in(kernel: Node) -> list[Binding]:
    names = (declared_name(node) for node in iter_descendants(kernel) if node.type == "init_declarator")
    return [binding for name in names if name and (binding := binding_at(name))]
