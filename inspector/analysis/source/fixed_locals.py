"""A kernel's integer locals that never change, so that margin notes can call a register by its name.

These are only candidates: a note uses a name where the compiled code computes that very value.
"""

import re
from contextlib import suppress

from msgspec.structs import replace

from inspector.formats.scalars import scalar_named
from inspector.ir.expr import Expr, Op, binary, constant, symbol
from inspector.ir.types import Type
from inspector.model.source import FixedLocal, Function, Location
from inspector.source.calls import call_taking, operand_of
from inspector.source.literals import integer_literal
from inspector.source.outline import Outline
from inspector.source.scopes import Binding, Scopes, binding_at
from inspector.source.syntax import declared_name, text_of
from inspector.source.tree import Node, iter_descendants

Locals = tuple[FixedLocal, ...]
_WIDE_INTEGER = re.compile(r"(?:(?:unsigned|long|int|(?:std::)?size_t|u?int64_t)\s*)+")
_OPERATORS = {"+": Op.ADD, "-": Op.SUB, "*": Op.MUL}


def with_fixed_locals(functions: tuple[Function, ...], outlines: list[Outline]) -> tuple[Function, ...]:
    """Only where every device pass has the same ones."""
    found: dict[tuple[Location, str | None], set[Locals]] = {}
    for outline in outlines:
        for definition in outline.definitions:
            function = definition.function
            if outline.arch and function.space == "kernel":
                own = _fixed_locals(definition.node, outline.scopes)
                found.setdefault((function.at, function.name), set()).add(own)
    agreed = {key: options.pop() for key, options in found.items() if len(options) == 1}
    return tuple(replace(f, fixed_locals=agreed.get((f.at, f.name), ())) for f in functions)


def _fixed_locals(kernel: Node, scopes: Scopes) -> Locals:
    fixed: dict[str, FixedLocal] = {}
    for binding in _declared_in(kernel):
        name, scalar = text_of(binding.name), scalar_named(binding.type_text)
        is_index = binding.type_text == "auto" or (scalar and not scalar.is_float and scalar.bits >= 32)
        value = binding.declarator.child_by_field_name("value")
        if is_index and not binding.shape and value:
            names = (text_of(node) for node in iter_descendants(binding.declarator) if node.type == "identifier")
            if all(_is_fixed(each, kernel, scopes) for each in names):
                with suppress(RecursionError):
                    formula = _polynomial(value, kernel, scopes)
                    fixed[name] = FixedLocal(name, formula, scalar and scalar.is_signed, scalar.bits if scalar else 32)
    return tuple(fixed.values())


def _polynomial(node: Node, kernel: Node, scopes: Scopes) -> Expr:
    """Whatever is no sum, product or constant is a symbol: its text, or `<0>` for the first template parameter."""
    operator, parts = text_of(node.child_by_field_name("operator")), node.named_children
    is_wrapper = node.type in ("parenthesized_expression", "initializer_list", "argument_list") and len(parts) == 1
    if is_wrapper or (node.type == "cast_expression" and _WIDE_INTEGER.fullmatch(text_of(parts[0]))):
        return _polynomial(parts[-1], kernel, scopes)
    if node.type == "binary_expression" and operator in _OPERATORS:
        left, right = (_polynomial(part, kernel, scopes) for part in (parts[0], parts[-1]))
        return binary(_OPERATORS[operator], left, right)
    text = text_of(node)
    if (value := integer_literal(scopes.constant_text(text))) is not None:
        return constant(value, 64)
    parameters = _template_parameters(kernel)
    return symbol(f"<{parameters.index(text)}>" if text in parameters else "".join(text.split()), Type.S64)


def _template_parameters(kernel: Node) -> list[str]:
    is_template = kernel.parent is not None and kernel.parent.type == "template_declaration"
    listed = kernel.parent.child_by_field_name("parameters") if kernel.parent and is_template else None
    return [text_of(item.child_by_field_name("declarator")) for item in listed.named_children] if listed else []


def _is_fixed(name: str, kernel: Node, scopes: Scopes) -> bool:
    """The kernel declares it at most once, and nothing there looks like a change of it."""
    mentions = scopes.mentions_between(name, kernel.start_byte, kernel.end_byte)
    own = list(filter(None, map(binding_at, mentions)))
    if len(own) != 1 or own[0].specifiers & {"const", "constexpr"}:
        return len(own) <= 1
    return not any(_may_change(mention, scopes) for mention in mentions if mention != own[0].name)


def _may_change(use: Node, scopes: Scopes) -> bool:
    holder = use.parent
    if holder is None or holder.type in ("update_expression", "gnu_asm_output_operand") or operand_of(holder, "&"):
        return True
    if holder.type == "parenthesized_expression":
        return _may_change(holder, scopes)
    if call := call_taking(use):
        callees = scopes.bindings(text_of(call.child_by_field_name("function")).partition("<")[0].rpartition("::")[2])
        return any("&" in text_of(parameter) for callee in callees for parameter in callee.parameters or ())
    if holder.type == "init_declarator":
        return text_of(holder).startswith("&")
    return holder.type == "assignment_expression" and use == holder.child_by_field_name("left")


def _declared_in(kernel: Node) -> list[Binding]:
    names = (declared_name(node) for node in iter_descendants(kernel) if node.type == "init_declarator")
    return [binding for name in names if name and (binding := binding_at(name))]
