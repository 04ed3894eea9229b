"""Declarations for the names that no listing defines. Each is a guess, which the reader is told of."""

import re
from collections.abc import Iterable, Mapping, Sequence

from rapidfuzz import process
from rapidfuzz.distance import OSA, Prefix

from inspector.cxx.calls import arguments_of, call_taking, callee_of
from inspector.cxx.excerpts import Mention, Piece
from inspector.cxx.inference import Inference, declared_type, needs_constant
from inspector.cxx.scopes import Binding
from inspector.cxx.syntax import text_of
from inspector.cxx.tree import Node, nearest
from inspector.model.record import Record
from inspector.teach.listings.library import Entry
from inspector.teach.listings.standard import HOST_NAME, is_standard

_CONSTANT = 32  # fits a tile's side, a block and a warp
_BUILT_IN = "threadIdx blockIdx blockDim gridDim warpSize __syncthreads __syncwarp atomicAdd printf clock_t clock64"
_SHORTEST_MISSPELT = 5


class Guess(Record):
    name: str
    code: str
    shown: str  # as the reader is told it
    is_variable: bool = False  # which can be a parameter, and has no semicolon
    is_local: bool = False  # it belongs in the function that holds the statements
    needs_linking: bool = False  # a function that is declared, and defined nowhere


class Guesser:
    def __init__(self, pieces: Sequence[Piece], others: Sequence[Entry], runtime: Mapping[str, Sequence[str]]) -> None:
        """`pieces` are all that is compiled, and `others` the listings whose variables may be the ones meant."""
        self._others = others
        self._runtime = runtime
        self._own = {text_of(binding.name): binding for piece in pieces for binding in piece.bindings}
        self._inference = Inference(self._type_of, self._parameters_of)

    def guess(self, mentions: Sequence[Mention]) -> Guess | None:
        """All the mentions of one name."""
        name, kinds = mentions[0].name, {mention.kind for mention in mentions}
        uses = [mention.node for mention in mentions]
        calls = [call for use in uses if (call := nearest(use, "call_expression"))]
        if kinds == {"call"} and all(map(_checks_status, calls)):
            return Guess(name, f"#define {name}(call, ...) (void)(call)", f"{name}(call)")
        if is_standard(name) or self.meant_by(name):
            return None
        if kinds == {"launch"}:
            return _kernel(name, uses)
        if kinds == {"call"}:
            return self._function(name, calls)
        return self._value(name, uses) if kinds == {"value"} else None

    def meant_by(self, name: str) -> str | None:
        """The name that this is a misspelling of."""
        built_in = [*_BUILT_IN.split(), *self._runtime]
        if name in built_in or name in self._own or len(name) < _SHORTEST_MISSPELT:
            return None
        is_reserved = name.startswith(("cuda", "__")) or name.endswith("_t")
        for other, _, _ in process.extract(name, [*built_in, *self._own], scorer=OSA.distance, score_cutoff=2):
            if name[0] == other[0] and (_is_slip(name, other) or (is_reserved and other in built_in)):
                return other
        return None

    def _value(self, name: str, uses: Sequence[Node]) -> Guess | None:
        namesake = self._namesake(name)
        if namesake and "array" in namesake.shape and (code := _array(namesake)):
            return Guess(name, f"{code};", code, is_local=True)
        kind = (namesake and declared_type(namesake)) or self._inference.type_for(uses) or _by_habit(name, uses)
        if any(map(needs_constant, uses)) or (kind in ("int", "size_t") and name.isupper() and not namesake):
            return Guess(name, f"constexpr int {name} = {_CONSTANT};", f"{name} = {_CONSTANT}")
        code = kind and f"{kind} {name}".replace("* ", "*")
        return Guess(name, code, code, is_variable=True) if code else None

    def _function(self, name: str, calls: Sequence[Node]) -> Guess | None:
        is_unused = all(call.parent and call.parent.type == "expression_statement" for call in calls)
        result = "void" if is_unused else self._inference.type_for(calls)
        code = f"template <class... T> __host__ __device__ {result} {name}(T...);"
        return Guess(name, code, f"{result} {name}(…)", needs_linking=True) if result else None

    def _namesake(self, name: str) -> Binding | None:
        """A variable of that name in another listing, if its type needs no definition."""
        bindings = (binding for entry in self._others for piece in entry.form.pieces for binding in piece.bindings)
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
        binding = self._own.get(name) or self._namesake(name)
        return declared_type(binding) if binding else None

    def _parameters_of(self, name: str) -> Sequence[str] | None:
        parameters = self._own[name].parameters if name in self._own else None
        if parameters is None:
            return self._runtime.get(name)
        stars = (len(re.findall(r"[*\[]", text_of(node.child_by_field_name("declarator")))) for node in parameters)
        return [f"{text_of(p.child_by_field_name('type'))} {'*' * n}" for p, n in zip(parameters, stars, strict=True)]


def _is_slip(name: str, other: str) -> bool:
    """Two letters swapped, or one lost inside a word. `block` and `blocks`, or `h_in` and `h_bin`, are two names."""
    shorter, longer = sorted((name, other), key=len)
    index = Prefix.similarity(shorter, longer)
    is_inside_word = index < len(shorter) and longer[index - 1 : index + 1].isalpha() and longer[index].islower()
    return (
        OSA.distance(name, other) == 1 and is_inside_word and (len(name) != len(other) or sorted(name) == sorted(other))
    )


def _checks_status(call: Node) -> bool:
    """As `CHECK(cudaMalloc(...))` does."""
    is_statement = call.parent is not None and call.parent.type == "expression_statement"
    inner = (callee_of(node) for node in arguments_of(call)[:1] if node.type == "call_expression")
    return is_statement and not callee_of(call).startswith("cudaGet") and any(map(HOST_NAME.fullmatch, inner))


def _kernel(name: str, uses: Iterable[Node]) -> Guess | None:
    if any(use.parent and use.parent.type == "template_function" for use in uses):
        return None
    return Guess(name, f"template <class... T> __global__ void {name}(T...) {{}}", f"__global__ void {name}(…)")


def _array(binding: Binding) -> str | None:
    """An array of two dimensions is no pointer. It is taken for shared memory, as nearly all are."""
    sizes = f"[{_CONSTANT}]" * binding.shape.count("array")
    return (
        f"__shared__ {binding.type_text} {text_of(binding.name)}{sizes}" if binding.shape.count("array") > 1 else None
    )


def _by_habit(name: str, uses: Iterable[Node]) -> str | None:
    """What is only passed to a kernel that is not shown can have any type."""
    calls = [call_taking(use) for use in uses]
    if not all(call and any(child.type == "kernel_call_syntax" for child in call.named_children) for call in calls):
        return None
    return (
        "int" if re.fullmatch(r"(?i)[nmk]|n(?:um)?_?\w+|.*(?:size|count|width|height|rows|cols)", name) else "float *"
    )
