"""Whether a local variable can change. Only uses that are known to read it leave it constant."""

import re

from inspector.source.scopes import Binding, Scopes
from inspector.source.syntax import chevrons_of, iter_declarators, specifiers_of, text_of, unqualified
from inspector.source.tree import Node, nearest

# Library code is out of sight. These take their numbers by value, or by a reference that they only read.
_READING_FUNCTIONS = re.compile(
    r"cu(?:da|blas|fft|rand|sparse|solver|dnn)?[A-Z]\w+|(?:f|s|sn)?printf|[mc]alloc|realloc|mem(?:set|cpy|cmp|move)"
    r"|f?(?:min|max|abs)f?|(?:ceil|floor|sqrt|pow|log2?|exp|sin|cos|round)f?|dim3|make_\w+[1-4]|f(?:read|write)"
    r"|srand|exit|to_string|fill|fill_n|iota|resize|reserve|assign|push_back|at|__builtin_expect|setw"
)
# A function of the user's with one of these names may lose the call to the standard library's.
_LIBRARY_WRITERS = {"swap", "exchange", "tie", "ref", "addressof", "move", "forward", "advance", "get", "bind"}
_READING_TYPES = re.compile(r"(?:std::(?:vector|string|valarray)|thrust::(?:host|device)_vector|vector)\b")
_READS = {
    "kernel_call_syntax",
    "unary_expression",
    "sizeof_expression",
    "array_declarator",
    "new_declarator",
    "condition_clause",
    "for_statement",
    "expression_statement",
    "lambda_capture_specifier",  # the uses in its body are judged like any others
    "template_argument_list",
    "decltype",
}


class Mutations:
    def __init__(self, scopes: Scopes) -> None:
        self.scopes = scopes
        self._known: dict[Binding, bool] = {}

    def can_change(self, binding: Binding) -> bool:
        if binding not in self._known:
            self._known[binding] = self._can_change(binding)
        return self._known[binding]

    def _can_change(self, binding: Binding) -> bool:
        if "volatile" in binding.specifiers:
            return True
        if binding.specifiers & {"const", "constexpr"}:
            return False
        function = binding.scope.function
        if not binding.is_local or function is None or function.has_error:
            return True
        name = text_of(binding.name)
        for use in self.scopes.mentions_between(name, binding.name.end_byte, binding.scope.end_byte):
            if use.type != "field_identifier":
                meant = self.scopes.look_up(name, use)
                if (meant is None or meant == binding or _may_be_expression(meant)) and not self.is_read(use):
                    return True
        return False

    def is_read(self, use: Node) -> bool:
        parent = use.parent
        if parent is None:
            return False
        match parent.type:
            case "conditional_expression" if use == parent.child_by_field_name("condition"):
                return True
            case "parenthesized_expression" | "conditional_expression" | "comma_expression" | "field_expression":
                return self.is_read(parent)  # still the variable itself, or a member of it
            case "type_descriptor":  # the grammar takes `(n) + 1` for a cast, and `a < n` for a template
                outer = parent.parent
                return self.is_read(outer if outer and outer.type == "cast_expression" else parent)
            case "binary_expression":
                return self._is_read_by_operator(use, parent)
            case "assignment_expression":
                return use == parent.child_by_field_name("right") and self._is_read_by_operator(use, parent)
            case "call_expression":  # a pointer to a kernel
                return chevrons_of(parent) is not None
            case "subscript_argument_list":
                return not self._takes_reference("operator[]")
            case "pointer_expression":
                return text_of(parent).startswith("*")
            case "cast_expression":
                return self._is_value_type(text_of(parent.child_by_field_name("type")), parent)
            case "return_statement":
                return nearest(parent, "lambda_expression") is None
            case "init_declarator":
                return self._initialises_copy(parent)
            case "pointer_declarator":  # the grammar takes `dim3 grid(a * n)` for a prototype
                return parent.parent is not None and parent.parent.type == "parameter_declaration"
            case "parameter_declaration" if parent.parent:
                return use.end_byte < parent.end_byte or self._is_read_as_argument(parent, parent.parent)
            case "argument_list" | "initializer_list":
                return self._is_read_as_argument(use, parent)
        return parent.type in _READS

    def _is_read_by_operator(self, use: Node, expression: Node) -> bool:
        symbol, left = text_of(expression.child_by_field_name("operator")), expression.child_by_field_name("left")
        if symbol in (">>", "&") and left and use != left:  # as in `std::cin >> n`
            variable = self.scopes.look_up(text_of(left), left)
            return left.type == "number_literal" or bool(variable and self.scopes.scalar(variable.type_text, left))
        return not self._takes_reference(f"operator{symbol}")

    def _is_read_as_argument(self, argument: Node, arguments: Node) -> bool:
        holder = arguments.parent
        if holder is None:
            return False
        if holder.type in ("init_declarator", "function_declarator"):
            return self._initialises_copy(holder)
        if holder.type == "compound_literal_expression":
            return self._is_value_type(text_of(holder.child_by_field_name("type")), holder)
        callee = holder.child_by_field_name("function") if holder.type == "call_expression" else None
        if callee is None or "&" in text_of(callee):
            return holder.type == "kernel_call_syntax"
        if chevrons_of(holder):
            return True
        cast = re.fullmatch(r"static_cast ?<(.*)>", text_of(callee))
        if self._is_value_type(cast[1] if cast else text_of(callee), holder):
            return True
        name = unqualified(callee.child_by_field_name("field") or callee)
        overloads = self.scopes.bindings(name)
        if not overloads or name in _LIBRARY_WRITERS or text_of(callee).startswith("std::"):
            return bool(_READING_FUNCTIONS.fullmatch(name))
        index = arguments.named_children.index(argument)
        return all(self._copies(overload, index) for overload in overloads)

    def _copies(self, function: Binding, index: int) -> bool:
        parameters = function.parameters
        if parameters is None or function.owner.type == "type_definition":
            return False
        packs = [p for p in parameters[:index] if p.type == "variadic_parameter_declaration"]
        return not any(map(self._may_write_through, [*packs, *parameters[index : index + 1]]))

    def _takes_reference(self, operator: str) -> bool:
        parameters = (p for binding in self.scopes.bindings(operator) for p in binding.parameters or ())
        return any(self._may_write_through(p) and not self._is_of_class(p) for p in parameters)

    def _may_write_through(self, parameter: Node) -> bool:
        type_node = parameter.child_by_field_name("type")
        if "&" in text_of(parameter):
            return "const" not in specifiers_of(parameter)
        if type_node is None or "*" in text_of(parameter) or self._is_value_type(text_of(type_node), parameter):
            return False
        meant = self.scopes.look_up(text_of(type_node), parameter)  # an alias or a class may hide a reference
        return not (meant and meant.owner.type.endswith("type_parameter_declaration") and _is_deduced(meant))

    def _is_of_class(self, parameter: Node) -> bool:
        """No number and no dim3 can be bound to it."""
        name = text_of(parameter.child_by_field_name("type"))
        if meant := self.scopes.look_up(name, parameter):
            return "&" in text_of(parameter) and meant.owner.type.endswith("_specifier")
        return bool(re.search(r"stream$|^(?!uint3)[a-z]+[234]$", name)) and not self.scopes.is_dim3(name)

    def _initialises_copy(self, declarator: Node) -> bool:
        declaration = declarator.parent
        if declaration is None:
            return False
        if any(link.type == "reference_declarator" for link in iter_declarators(declarator)):
            return "const" in specifiers_of(declaration)
        type_text = text_of(declaration.child_by_field_name("type"))
        return type_text == "auto" or self._is_value_type(type_text, declaration)

    def _is_value_type(self, text: str, use: Node) -> bool:
        if "&" in text:
            return False
        is_plain = text == "void" or text.endswith("*") or _READING_TYPES.match(text)
        return bool(is_plain or self.scopes.is_dim3(text) or self.scopes.scalar(text, use))


def _is_deduced(parameter: Binding) -> bool:
    """A function's own template parameter is never deduced as a reference. A class's may have been given as one."""
    return parameter.scope.named_children[-1].type in ("function_definition", "declaration")


def _may_be_expression(binding: Binding) -> bool:
    """The grammar may take `read(n);` and `archive & n;` for declarations."""
    shapes = ("parenthesized_declarator", "reference_declarator")
    return binding.owner.type == "declaration" and binding.declarator.type in shapes
