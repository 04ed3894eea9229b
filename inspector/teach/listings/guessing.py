"""Guesses declarations for the names that no listing defines. The reader is told of every guess."""

import re
from collections.abc import Iterable, Mapping, Sequence

from inspector.model.record import Record
from inspector.source.calls import arguments_of, call_taking, callee_of
from inspector.source.excerpts import Mention, Piece
from inspector.source.scopes import Binding
from inspector.source.syntax import text_of
from inspector.source.tree import Node, nearest
from inspector.teach.listings.code_index import CodeEntry
from inspector.teach.listings.inference import Inference, declared_type, needs_constant
from inspector.teach.listings.standard_names import HOST_NAME, is_standard

_CONSTANT = 32  # fits a tile's side, a block and a warp


class Guess(Record):
    name: str
    code: str
    shown: str  # the short form that the reader sees
    is_variable: bool = False  # `code` has no semicolon, so that it can be a parameter
    is_local: bool = False  # it belongs in the function that holds the statements
    needs_linking: bool = False  # a function that is declared, and defined nowhere


class Guesser:
    def __init__(
        self, pieces: Sequence[Piece], others: Sequence[CodeEntry], runtime: Mapping[str, Sequence[str]]
    ) -> None:
        """`pieces` is the code to compile. `others` are listings whose variables may give a name its type."""
        self._others = others
        self._runtime = runtime
        self._own = {text_of(binding.name): binding for piece in pieces for binding in piece.bindings}
        self._inference = Inference(self._type_of, self._parameters_of)

    def guess(self, mentions: Sequence[Mention]) -> Guess | None:
        """Guesses a declaration from all the uses of one name."""
        name, kinds = mentions[0].name, {mention.kind for mention in mentions}
        uses = [mention.node for mention in mentions]
        calls = [call for use in uses if (call := nearest(use, "call_expression"))]
        if kinds == {"call"} and all(map(_checks_status, calls)):
            return Guess(name, f"#define {name}(call, ...) (void)(call)", f"{name}(call)")
        if is_standard(name):
            return None
        if kinds == {"launch"}:
            return _kernel(name, uses)
        if kinds == {"call"}:
            return self._function(name, calls)
        return self._value(name, uses) if kinds == {"value"} else None

    def _value(self, name: str, uses: Sequence[Node]) -> Guess | None:
        other = self._same_name_elsewhere(name)
        if other and "array" in other.shape and (code := _array(other)):
            return Guess(name, f"{code};", code, is_local=True)
        kind = (other and declared_type(other)) or self._inference.type_for(uses) or _type_from_name(name, uses)
        if any(map(needs_constant, uses)) or (kind in ("int", "size_t") and name.isupper() and not other):
            return Guess(name, f"constexpr int {name} = {_CONSTANT};", f"{name} = {_CONSTANT}")
        code = kind and f"{kind} {name}".replace("* ", "*")
        return Guess(name, code, code, is_variable=True) if code else None

    def _function(self, name: str, calls: Sequence[Node]) -> Guess | None:
        is_unused = all(call.parent and call.parent.type == "expression_statement" for call in calls)
        result = "void" if is_unused else self._inference.type_for(calls)
        code = f"template <class... T> __host__ __device__ {result} {name}(T...);"
        return Guess(name, code, f"{result} {name}(…)", needs_linking=True) if result else None

    def _same_name_elsewhere(self, name: str) -> Binding | None:
        """A variable of that name in another listing, if its type needs no definition."""
        bindings = (binding for entry in self._others for piece in entry.structure.pieces for binding in piece.bindings)
        for binding in bindings:
            kind = binding.owner.child_by_field_name("type")
            is_variable = binding.owner.type in ("declaration", "parameter_declaration")
            if (
                text_of(binding.name) == name
                and is_variable
                and kind
                and (kind.type != "type_identifier" or is_standard(text_of(kind)))
            ):
                return binding if binding.parameters is None or text_of(kind) == "dim3" else None
        return None

    def _type_of(self, name: str) -> str | None:
        binding = self._own.get(name) or self._same_name_elsewhere(name)
        return declared_type(binding) if binding else None

    def _parameters_of(self, name: str) -> Sequence[str] | None:
        parameters = self._own[name].parameters if name in self._own else None
        if parameters is None:
            return self._runtime.get(name)
        stars = (len(re.findall(r"[*\[]", text_of(node.child_by_field_name("declarator")))) for node in parameters)
        return [f"{text_of(p.child_by_field_name('type'))} {'*' * n}" for p, n in zip(parameters, stars, strict=True)]


def _checks_status(call: Node) -> bool:
    """Whether the call looks like `CHECK(cudaMalloc(...))`."""
    is_statement = call.parent is not None and call.parent.type == "expression_statement"
    inner = (callee_of(node) for node in arguments_of(call)[:1] if node.type == "call_expression")
    return is_statement and not callee_of(call).startswith("cudaGet") and any(map(HOST_NAME.fullmatch, inner))


def _kernel(name: str, uses: Iterable[Node]) -> Guess | None:
    if any(use.parent and use.parent.type == "template_function" for use in uses):
        return None
    return Guess(name, f"template <class... T> __global__ void {name}(T...) {{}}", f"__global__ void {name}(…)")


def _array(binding: Binding) -> str | None:
    """Declares a multidimensional array, which cannot be a pointer. Nearly all are in shared memory."""
    sizes = f"[{_CONSTANT}]" * binding.shape.count("array")
    return (
        f"__shared__ {binding.type_text} {text_of(binding.name)}{sizes}" if binding.shape.count("array") > 1 else None
    )


def _type_from_name(name: str, uses: Iterable[Node]) -> str | None:
    """Picks a type from the name, for a value that is only passed to an unknown kernel and so can have any type."""
    calls = [call_taking(use) for use in uses]
    if not all(call and any(child.type == "kernel_call_syntax" for child in call.named_children) for call in calls):
        return None
    return (
        "int" if re.fullmatch(r"(?i)[nmk]|n(?:um)?_?\w+|.*(?:size|count|width|height|rows|cols)", name) else "float *"
    )
