"""The type that an undeclared name must have, going by how it is used.

cudaEventRecord(done[i], stream);    done: cudaEvent_t *, stream: cudaStream_t
"""

import re
from collections.abc import Callable, Sequence

from inspector.model.record import Record
from inspector.source.calls import arguments_of, callee_of
from inspector.source.scopes import Binding
from inspector.source.syntax import text_of
from inspector.source.tree import Node, iter_ancestors

_ELEMENT = "float"  # of an array whose use does not say
_DECLARED = 4  # the firmness of a type that some declaration gives
_CONFIGURATION = ("int", "int", "size_t", "cudaStream_t")
_INTEGER_OPERATORS = ("%", "<<", ">>", "&", "|", "^", "%=", "<<=", ">>=", "&=", "|=", "^=")
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_BUILT_IN_VECTORS = ("threadIdx", "blockIdx", "blockDim", "gridDim")
_CONSTANT_PLACES = ("array_declarator", "template_argument_list", "case_statement")
_MATH = re.compile(r"(?:__)?(?:sqrt|rsqrt|exp|log|sin|cos|tanh?|pow|fabs|fmax|fmin|fma)f?")


class Demand(Record, order=True):
    """What one use asks of a type. A firmer one overrules the others."""

    firmness: int
    type: str


class Inference:
    def __init__(
        self, type_of: Callable[[str], str | None], parameters_of: Callable[[str], Sequence[str] | None]
    ) -> None:
        """Both give None for a variable or function that is not known."""
        self._variable_type = type_of
        self._parameters_of = parameters_of

    def type_for(self, uses: Sequence[Node]) -> str | None:
        """None if no use settles it. Only a parameter's type can say what class it has."""
        plain = [use for use in uses if _member_of(use) in (None, "x", "y", "z")]
        demands = list(filter(None, map(self._demand, plain)))
        if len(plain) < len(uses):
            demands = [demand for demand in demands if demand.firmness == _DECLARED]
        return max(demands, key=lambda demand: ("*" in demand.type, demand)).type if demands else None

    def _demand(self, node: Node) -> Demand | None:
        parent = node.parent
        if parent is None or len(list(iter_ancestors(node))) > 200:
            return None
        match parent.type:
            case "parenthesized_expression" | "unary_expression" | "conditional_expression":
                return self._demand(parent)
            case "subscript_expression":
                return _pointer_to(self._demand(parent), _member_of(parent))
            case "pointer_expression" if parent.text.startswith(b"*"):
                return _pointer_to(self._demand(parent), _member_of(parent))
            case "pointer_expression":
                return _pointee(self._demand(parent))
            case "subscript_argument_list" | "update_expression" | "array_declarator" | "new_declarator":
                return Demand(3, "int")
            case "condition_clause" | "parameter_declaration" | "type_descriptor" | "pointer_declarator":
                return Demand(1, "int")
            case "field_expression":
                return Demand(_DECLARED, "dim3")
            case "kernel_call_syntax":
                return Demand(2, _CONFIGURATION[min(parent.named_children.index(node), 3)])
            case "cast_expression":
                return _value_of(text_of(parent.child_by_field_name("type")), firmness=1)
            case "init_declarator":
                declared = text_of(parent.parent and parent.parent.child_by_field_name("type"))
                return _value_of(declared + " *" * text_of(parent).partition("=")[0].count("*"), firmness=2)
            case "argument_list":
                return self._as_argument(node, parent)
            case "binary_expression" | "assignment_expression":
                return self._as_operand(node, parent)
        return None

    def _as_argument(self, node: Node, arguments: Node) -> Demand | None:
        call, index = arguments.parent, arguments.named_children.index(node)
        if call is None or call.type != "call_expression":
            return Demand(1, "int")  # of a constructor, which in an excerpt is mostly that of dim3
        callee = callee_of(call)
        if parameters := self._parameters_of(callee):
            return _value_of(parameters[index], firmness=_DECLARED) if index < len(parameters) else None
        if callee == "printf" and index:
            return Demand(0, "int")
        if _MATH.fullmatch(callee) or callee.startswith("__shfl"):
            return Demand(1, "int" if index and callee.startswith("__") and index != 1 else _ELEMENT)
        if callee.startswith("atomic") or callee in ("free", "memcpy", "memset"):
            other = self._type_of(arguments_of(call)[-1]) if callee.startswith("atomic") else None
            return Demand(2, f"{other or _ELEMENT} *") if index == 0 else Demand(0, "int")
        return Demand(1, "int") if callee in ("min", "max", "dim3", "malloc", "ceil") else None

    def _as_operand(self, node: Node, operation: Node) -> Demand | None:
        left, right = operation.child_by_field_name("left"), operation.child_by_field_name("right")
        symbol = text_of(operation.child_by_field_name("operator"))
        if symbol in _INTEGER_OPERATORS:
            return Demand(2, "int")
        other = self._type_of(right if node == left else left)
        if operation.type == "assignment_expression":
            return Demand(2, other) if other and symbol == "=" else Demand(0, other or _ELEMENT)
        if symbol in _COMPARISONS:
            return Demand(1, other) if other else Demand(0, "int")
        whole = self._demand(operation)
        if whole and "*" in whole.type:  # a pointer and an offset
            return whole if node == left and "*" not in (other or "") else Demand(2, "int")
        return whole or Demand(0, other if other and "*" not in other else "int")

    def _type_of(self, node: Node | None) -> str | None:
        """Of an expression, as far as its literals and known names tell."""
        while node and node.type in ("parenthesized_expression", "binary_expression") and node.named_children:
            if node.type == "binary_expression" and (right := self._type_of(node.named_children[-1])) == _ELEMENT:
                return right
            node = node.named_children[0]
        match node:
            case Node(type="number_literal"):
                return _ELEMENT if b"." in node.text else "int"
            case Node(type="identifier"):
                return self._variable_type(text_of(node))
            case Node(type="cast_expression"):
                return text_of(node.child_by_field_name("type"))
            case Node(type="field_expression") if text_of(node.named_children[0]) in _BUILT_IN_VECTORS:
                return "int"
            case Node(type="subscript_expression"):
                array = self._type_of(node.named_children[0])
                return array.removesuffix("*").strip() if array else None
        return None


def declared_type(binding: Binding) -> str | None:
    """A variable's type as a parameter would have it, without `const`."""
    if binding.type_text in ("", "auto"):
        return None
    stars = sum(link in ("pointer", "array") for link in binding.shape)
    return f"{binding.type_text} {'*' * stars}".strip()


def is_operand(use: Node) -> bool:
    """Of arithmetic or a subscript, which no function's name can be."""
    return use.parent is not None and use.parent.type.startswith(("subscript", "binary", "field", "kernel_call"))


def needs_constant(use: Node) -> bool:
    return use.holder is not None and (use.holder.type in _CONSTANT_PLACES or use.holder.type == "type_descriptor")


def _member_of(node: Node) -> str | None:
    parent = node.parent
    return text_of(parent.child_by_field_name("field")) if parent and parent.type == "field_expression" else None


def _value_of(type_text: str, firmness: int) -> Demand | None:
    plain = " ".join(re.sub(r"\b(?:const|enum|struct|__restrict__)\b|&", "", type_text).split())
    if plain in ("", "auto") or plain.startswith("auto "):
        return None
    if re.match(r"void\b|[A-Z]\b", plain):  # any pointer will do, or any type
        return Demand(min(firmness, 1), re.sub(r"\w+", _ELEMENT, plain, count=1))
    return Demand(firmness, plain)


def _pointer_to(element: Demand | None, member: str | None) -> Demand | None:
    if member:
        return Demand(3, "float4 *") if member in "xyzw" else None
    is_said = element is not None and (element.firmness > 0 or "*" in element.type)
    return (
        Demand(element.firmness, f"{element.type} *".replace("* *", "**"))
        if element and is_said
        else Demand(0, f"{_ELEMENT} *")
    )


def _pointee(pointer: Demand | None) -> Demand | None:
    return Demand(pointer.firmness, pointer.type[:-1].strip()) if pointer and pointer.type.endswith("*") else None
