"""The names in a module and what they stand for, without the parts that differ from one build to the next."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from functools import cached_property

from msgspec.structs import replace

from inspector.diff.prove.shapes import declaration_shape, directive_shape, directive_shapes, signature_shape
from inspector.formats.names import without_module_prefix
from inspector.lift.ptx.literals import element_type, initial_items, literal_bits
from inspector.lift.ptx.opcodes import width_of
from inspector.lift.ptx.references import WORD, References
from inspector.model.code import PtxModule, PtxVariable

_HASHED_SCOPE = re.compile(r"(\d{2,3})(_INTERNAL_|_GLOBAL__N_)")
# Numba counts the functions and shared arrays that a process compiles, and writes the count into their names.
_NUMBA_TAGS = re.compile(r"B\dv\d+B(\d{1,3})")
# So does Julia with its functions, and LLVM with a name that is taken.
_COUNTED = re.compile(r"(_cudapy_smem|(?:julia|j|jfptr|japi\d)_[$\w]+|[$\w]+_\$)_\d+")


def without_hashes(symbol: str) -> str:
    """nvcc names a file's private scopes after its path: `_ZN39_GLOBAL__N__8f042e85_5_th_cu_…1kEv`."""
    symbol, start = without_module_prefix(symbol), 0
    if tags := _NUMBA_TAGS.search(symbol):  # the count, then the compiler's options
        symbol = symbol[: tags.start()] + symbol[tags.end() + int(tags[1]) :]
    while scope := _HASHED_SCOPE.search(symbol, start):
        # The digits before a scope's length may end another name.
        length = int(scope[1]) if scope.start(2) + int(scope[1]) <= len(symbol) else int(scope[1][-2:])
        kept = f"{symbol[: scope.start(2) - len(str(length))]}{len(scope[2])}{scope[2]}"
        symbol, start = kept + symbol[scope.start(2) + length :], len(kept)
    return symbol


def stable_names(symbols: Iterable[str]) -> dict[str, str]:
    """Each symbol without its hashes and counters, unless they alone distinguish it from another."""
    names = {symbol: without_hashes(symbol) for symbol in symbols}
    seen: Counter[str] = Counter()
    for counted in filter(None, map(_COUNTED.fullmatch, list(names))):
        names[counted[0]] = f"{counted[1]} {seen[counted[1]]}"
        seen[counted[1]] += 1
    uses = Counter(names.values())
    return {symbol: name if uses[name] == 1 else symbol for symbol, name in names.items()}


class Symbols(References):
    def __init__(self, module: PtxModule) -> None:
        super().__init__(module)
        self.stable = stable_names(self.names)
        # Only its counter tells one function from another where there is no body to compare.
        self.stable |= {name: name for name in self.prototypes if _NUMBA_TAGS.search(name) or _COUNTED.fullmatch(name)}
        self.address_width = 64 if ".address_size 64" in module.directives else 32

    @cached_property
    def settings(self) -> set[str]:
        """The module's directives that affect what its code does."""
        found = {f".address_size {self.address_width}"}
        for text in self.module.directives:
            if text.startswith(".target"):
                found.update(f".target {word}" for word in WORD.findall(text)[1:] if not re.match("sm_|debug", word))
            elif not text.startswith((".version", ".address_size", ".alias")) and directive_shape(text):
                found.add(text)
        return found

    @cached_property
    def declaration_order(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.stable)}

    def identity(self, name: str) -> Hashable:
        return self._strings.get(name) or self.stable[name]

    @cached_property
    def _strings(self) -> dict[str, Hashable]:
        """The compiler numbers strings as it meets them, so they are identified by their bytes and their order."""
        seen: Counter[Hashable] = Counter()
        identities: dict[str, Hashable] = {}
        for name, variable in self.variables.items():
            if variable.string is not None:
                shape = self.variable_shape(variable)
                identities[name] = ("string", shape, seen[shape])
                seen[shape] += 1
        return identities

    @cached_property
    def _dynamic_alignment(self) -> int:
        """Dynamic shared memory starts at the strictest alignment that any declaration of it asks for."""
        inner = (s for function in self.module.functions for s in function.body if isinstance(s, PtxVariable))
        return max(
            (variable.align for variable in (*self.module.variables, *inner) if _is_dynamic(variable)), default=1
        )

    def shape(self, name: str) -> Hashable:
        """Everything that a name declares, apart from a function's body."""
        if variable := self.variables.get(name):
            return self.variable_shape(variable)
        if prototype := self.prototypes.get(name):
            alias = self.stable.get(self.aliases.get(name, ""))
            return prototype.linkage, signature_shape(prototype), tuple(directive_shapes(prototype.directives)), alias
        return "defined"

    def variable_shape(self, variable: PtxVariable) -> Hashable:
        if _is_dynamic(variable):
            return declaration_shape(replace(variable, size=0)), self._dynamic_alignment
        return declaration_shape(variable), self._contents(variable)

    def _contents(self, variable: PtxVariable) -> Hashable:
        """The initial value: its bytes if it has only plain numbers, and otherwise its text."""
        text = variable.initializer or ""
        if listed := initial_items(variable):
            size = (width_of(listed[0]) or 0) // 8
            items = [literal_bits(item, listed[0]) for item in listed[1]]
            if None not in items:
                data = b"".join(item.value.to_bytes(size, "little") for item in items if item)
                return data.rstrip(b"\0") if variable.size else data
        if variable.string is None:
            text = WORD.sub(lambda word: repr(self.identity(word[0])) if word[0] in self.stable else word[0], text)
        # Rows in braces are padded to the declared bounds.
        bounds = variable.declaration.rpartition(variable.name)[2] if text.count("{") > 1 else ""
        return element_type(variable), (bounds + text).replace(" ", "")


def _is_dynamic(variable: PtxVariable) -> bool:
    return variable.space == "shared" and variable.size is None
