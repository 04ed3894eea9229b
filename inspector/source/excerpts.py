"""Source as a book quotes it: not preprocessed, and perhaps no whole file. What does each part define, and need?

It is cut at its top-level brackets first, so that what the grammar cannot read spoils only one piece.
"""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Literal

from inspector.formats.brackets import bracket_end
from inspector.formats.comments import blank_comments
from inspector.model.record import Record
from inspector.source.scopes import Binding, binding_at
from inspector.source.syntax import CLASSES, chevrons_of, declared_name, iter_declarators, split_qualified, text_of
from inspector.source.tree import Node, iter_ancestors, parse_tree

Role = Literal[
    "include", "using", "macro", "condition", "pragma", "function", "type", "variable", "prototype", "statement"
]
Kind = Literal["value", "type", "call", "launch", "scope"]

_BOUNDARY = re.compile(r"^[ \t]*#(?:.*\\\n)*.*|[(){};]", re.M)
_GOES_ON = re.compile(r"\s*(?:else\b|catch\b)")
_ENDS_AT_SEMICOLON = re.compile(r"\s*(?:\w+\s*)?[;,]|\s*while\s*\([^{};]*\)\s*;")
_DIRECTIVE = re.compile(r"#\s*(?P<word>\w*)\s*(?P<name>\w*)(?:\((?P<parameters>[^)]*)\))?(?P<rest>.*)", re.S)
_DIRECTIVE_ROLES: dict[str, Role] = {"include": "include", "define": "macro", "pragma": "pragma"}
_ATTRIBUTE = re.compile(r"\b(?:__(?:launch_bounds|align|cluster_dims|attribute|maxnreg)__|alignas|__declspec)\s*(?=\()")
_QUALIFIER = re.compile(r"\b__(\w+)__\b")
_NAMES = ("identifier", "type_identifier", "namespace_identifier")
_TYPES = (*CLASSES, "enum_specifier", "type_definition", "alias_declaration", "namespace_definition")
_WRAPPERS = ("template_declaration", "linkage_specification")


class Mention(Record):
    """Of a name that its piece does not declare."""

    name: str
    kind: Kind
    node: Node


class Piece:
    """A definition, a statement or a directive."""

    def __init__(self, text: str, row: int) -> None:
        self.text = text
        self.row = row  # counted from the excerpt's first
        self.last_row = row + text.count("\n")
        code = blank_comments(text, literal_fill="0")
        self.qualifiers = frozenset(_QUALIFIER.findall(code))  # wherever they stand in it
        self._directive = _DIRECTIVE.match(code)
        self._code = code if self._directive is None else self._directive["rest"].replace("\\\n", "\n")

    @cached_property
    def nodes(self) -> list[Node]:
        """It is parsed as a function's body, where the grammar takes definitions and statements alike."""
        code = _QUALIFIER.sub(" ", self._code.replace("__launch_bounds__", "alignas").replace("__align__", "alignas"))
        while attribute := _ATTRIBUTE.search(code):
            code = code[: attribute.start()] + code[bracket_end(code, attribute.end()) :]
        code = re.sub(r"\bextern\s+0+", " ", code)  # "C"
        code = re.sub(r"(?<=\))(\s*\{\s*\})\s*;$", r"\1", code)  # or `void f() {};` would be read as a variable
        return parse_tree(f"void _() {{{code}\n{'' if code.endswith('}') else ';'}}}".encode(errors="replace"))

    @cached_property
    def top(self) -> Node | None:
        body = next((node for node in self.nodes if node.type == "compound_statement"), None)
        node = body.named_children[0] if body and body.named_children else None
        while node and node.type in _WRAPPERS:
            node = node.named_children[-1]
        return node

    @cached_property
    def role(self) -> Role:
        if self._directive:
            return _DIRECTIVE_ROLES.get(self._directive["word"], "condition")
        match self.top.type if self.top else "":
            case "function_definition":
                return "function"
            case "using_declaration" | "namespace_alias_definition":
                return "using"
            case "static_assert_declaration" | "template_instantiation":
                return "prototype"
            case "declaration" if not self._code.endswith("}"):  # `void f() { x = 1 }` parses as an initialiser
                return "prototype" if any(map(is_prototype, self._top_bindings)) else "variable"
            case kind if kind in _TYPES:
                return "type"
        # A head that the grammar cannot read, as when a macro writes it.
        has_body = re.fullmatch(r"(?!(?:if|for|while|switch|do|else|try)\b)\w[^={};]*\)[\w\s]*\{.*\}", self._code, re.S)
        return "function" if has_body else "statement"

    @cached_property
    def bindings(self) -> list[Binding]:
        """Of every name that it declares, however deep."""
        names = (node for node in self.nodes if node.type in (*_NAMES, "field_identifier") and text_of(node) != "_")
        return list(filter(None, map(binding_at, names)))

    @cached_property
    def defines(self) -> tuple[str, ...]:
        """For the code after it. A member that is defined outside its class counts as that class."""
        if self._directive:
            return (self._directive["name"],) if self.role == "macro" else ()
        top = self.top
        if top and top.type in ("namespace_definition", "namespace_alias_definition"):
            return (
                text_of(top.child_by_field_name("name")),
                *(text_of(b.name) for b in self.bindings if _is_member(b)),
            )
        declared = declared_name(top.child_by_field_name("declarator")) if top else None
        scope = split_qualified(declared)[0] if declared else ()
        return scope[:1] or tuple(text_of(binding.name) for binding in self._top_bindings)

    @cached_property
    def mentions(self) -> list[Mention]:
        if self.role in ("include", "condition", "pragma"):
            return []
        parameters = re.findall(r"\w+", self._directive["parameters"] or "") if self._directive else []
        scopes: dict[str, list[Node]] = {}
        for binding in self.bindings:
            scopes.setdefault(text_of(binding.name), []).append(binding.scope)
        mentions = []
        for node in self.nodes:
            name = text_of(node) if node.type in _NAMES else "_"
            is_bound = name in scopes and any(outer in scopes[name] for outer in iter_ancestors(node))
            if name not in ("", "_", *parameters, *self.defines) and not is_bound and (kind := _kind_of(node)):
                mentions.append(Mention(name, kind, node))
        return mentions

    @property
    def launches(self) -> bool:
        return any(node.type == "kernel_call_syntax" for node in self.nodes)

    @property
    def returns_value(self) -> bool:
        returns = (node for node in self.nodes if node.type == "return_statement" and node.named_children)
        return any(all(outer.type != "lambda_expression" for outer in iter_ancestors(node)) for node in returns)

    @property
    def _top_bindings(self) -> list[Binding]:
        body = next((node for node in self.nodes if node.type == "compound_statement"), None)
        return [binding for binding in self.bindings if binding.scope == body]


@lru_cache(maxsize=4096)
def split_pieces(excerpt: str) -> tuple[Piece, ...]:
    code = blank_comments(excerpt, literal_fill=" ")
    pieces = []
    row = previous_start = 0
    for start, end in _iter_spans(code):
        start = end - len(code[start:end].lstrip())
        if code[start:end].strip(";"):
            row += excerpt.count("\n", previous_start, start)
            previous_start = start
            pieces.append(Piece(excerpt[start:end].rstrip(), row))
    return tuple(pieces)


def is_prototype(binding: Binding) -> bool:
    """`dim3 grid(n, m);` reads as one too. It is taken for a variable, since none of its parameters has a name."""
    parameters = binding.parameters
    if parameters is None:
        return False
    return binding.type_text == "void" or not parameters or not all(map(_is_lone_name, parameters))


def _is_lone_name(parameter: Node) -> bool:
    """Or `n * m`, or `a[i]`."""
    kind, declarator = parameter.child_by_field_name("type"), parameter.child_by_field_name("declarator")
    return bool(kind and kind.type == "type_identifier" and (declarator is None or declarator.type != "identifier"))


def _is_member(binding: Binding) -> bool:
    return binding.scope.type == "declaration_list"


def _kind_of(name: Node) -> Kind | None:
    """None where it is no use of the name on its own, as in `std::name` or a prototype's parameter."""
    node, parent = name, name.parent
    if parent and parent.type in ("template_function", "template_type"):
        node, parent = parent, parent.parent
    if parent is None:
        return None
    if parent.type in ("qualified_identifier", "nested_namespace_specifier"):
        is_first = node == parent.named_children[0] and not (parent.parent and parent.parent.type == parent.type)
        return "scope" if is_first else None
    if parent.type == "call_expression" and node == parent.child_by_field_name("function"):
        return "launch" if chevrons_of(parent) else "call"
    if parent.type == "using_declaration":
        return "scope"
    if parent.type.startswith("preproc") or parent.type == "gnu_asm_operand":
        return None
    parameter = next((outer for outer in iter_ancestors(name) if not outer.type.endswith("declarator")), parent)
    if parameter.type.endswith("parameter_declaration"):
        if _is_argument(parameter):
            return "value"
        if name in iter_declarators(parameter.child_by_field_name("declarator")):
            return None
    is_argument = parent.parent is not None and parent.parent.type == "template_argument_list"
    return (
        "value"
        if name.type == "identifier" or (is_argument and text_of(name).isupper() and text_of(name) != "T")
        else "type"
    )


def _is_argument(parameter: Node) -> bool:
    declarator = parameter.parent and parameter.parent.parent
    name = declared_name(declarator)
    binding = name and binding_at(name)
    return bool(binding and binding.owner.type == "declaration" and not is_prototype(binding))


def _iter_spans(code: str) -> Iterator[tuple[int, int]]:
    start = depth = 0
    for match in _BOUNDARY.finditer(code):
        mark = match[0]
        if mark in ("(", "{"):
            depth += 1
        elif mark in (")", "}"):
            depth = max(0, depth - 1)
        if depth or mark == ")":
            continue
        if "#" in mark:
            yield start, match.start()
            start = match.start()
        elif _GOES_ON.match(code, match.end()) or (mark == "}" and _ENDS_AT_SEMICOLON.match(code, match.end())):
            continue
        yield start, match.end()
        start = match.end()
    yield start, len(code)
