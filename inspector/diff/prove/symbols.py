"""The names in a module, and what they stand for, free of what differs from one build to the next."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from functools import cached_property

from inspector.formats.names import without_module_prefix
from inspector.ir.ptx.literals import literal_bits
from inspector.ir.ptx.opcodes import width_of
from inspector.ir.ptx.references import WORD, References
from inspector.model.code import PtxFunction, PtxModule, PtxVariable

_HASHED_SCOPE = re.compile(r"(\d{2,3})(_INTERNAL_|_GLOBAL__N_)")
# Numba counts the functions and shared arrays that a process compiles, and writes the count into their names.
_NUMBA_TAGS = re.compile(r"B\dv\d+B(\d{1,3})")
_NUMBA_ARRAY = re.compile(r"_cudapy_smem_\d+")
_ELEMENT = re.compile(r"\.([bsuf]\d+)\b")
_LAYOUT = re.compile(r"\.(?:visible|weak|align\s+\w+|[bsuf]\d+|v\d)\b|[%$\w]+\s*(?:\[[^\]]*\]\s*)*$")
_GRID_DIRECTIVES = (".maxntid", ".reqntid", ".reqnctapercluster")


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
    """Each symbol without its hashes, unless only they tell it from another."""
    names = {symbol: without_hashes(symbol) for symbol in symbols}
    for index, array in enumerate(filter(_NUMBA_ARRAY.fullmatch, list(names))):
        names[array] = f"shared array {index}"
    uses = Counter(names.values())
    return {symbol: name if uses[name] == 1 else symbol for symbol, name in names.items()}


def prototype_shape(text: str) -> str:
    return "".join(re.sub(r"\.[suf](\d+)\b", r".b\1", text).split())


def parameter_shape(parameter: PtxVariable) -> Hashable:
    """A bare `.ptr .align 1` promises nothing. Any other attribute lets ptxas assume something."""
    promise = re.findall(r"\.\w+|\b\d+\b", parameter.declaration.removesuffix(parameter.name).partition(".ptr")[2])
    is_pointer = ".ptr" in parameter.declaration and promise != [".align", "1"]
    kind = parameter.size or parameter.declaration.replace(parameter.name, "")
    return parameter.space, kind, parameter.align, tuple(promise) if is_pointer else None


def signature_shape(function: PtxFunction) -> Hashable:
    return function.kind, *(tuple(map(parameter_shape, group)) for group in (function.parameters, function.returns))


def directive_shape(directive: str) -> tuple[str, ...]:
    words = re.findall(r"[^\s,]+", directive)
    if directive.startswith(_GRID_DIRECTIVES):
        words += ["1"] * (4 - len(words))  # the dimensions that it leaves out
    return tuple(words)


class Symbols(References):
    def __init__(self, module: PtxModule) -> None:
        super().__init__(module)
        self.stable = stable_names(self.names)
        # Only its tags tell one of Numba's functions from another where there is no body to compare.
        self.stable |= {name: name for name in self.prototypes if _NUMBA_TAGS.search(name)}
        self.address_width = 64 if ".address_size 64" in module.directives else 32

    @cached_property
    def settings(self) -> set[str]:
        """The module's directives that bear on what its code does."""
        found = {f".address_size {self.address_width}"}
        for text in self.module.directives:
            if text.startswith(".target"):
                found.update(f".target {word}" for word in WORD.findall(text)[1:] if not re.match("sm_|debug", word))
            elif not text.startswith((".version", ".address_size", ".alias", '.pragma "nounroll"')):
                found.add(text)
        return found

    @cached_property
    def declaration_order(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.stable)}

    def identity(self, name: str) -> Hashable:
        variable = self.variables.get(name)
        if variable and variable.string is not None:  # the compiler numbers its strings as it meets them
            return "string", self.variable_shape(variable)
        return self.stable[name]

    def shape(self, name: str) -> Hashable:
        """All that there is to a name, other than a function's body."""
        if variable := self.variables.get(name):
            return self.variable_shape(variable)
        if prototype := self.prototypes.get(name):
            return signature_shape(prototype), prototype.directives, self.stable.get(self.aliases.get(name, ""))
        return "defined"

    def variable_shape(self, variable: PtxVariable) -> Hashable:
        attributes = "".join(_LAYOUT.sub("", variable.declaration).split())
        bounds = variable.size or variable.declaration.rpartition(variable.name)[2]
        return attributes, bounds, variable.align, self._contents(variable)

    def _contents(self, variable: PtxVariable) -> Hashable:
        """The bytes where they are plain numbers, else the text."""
        text = variable.initializer or ""
        element = _ELEMENT.search(variable.declaration)
        if element and text.count("{") <= 1:
            size = (width_of(element[1]) or 0) // 8
            items = [literal_bits(item.strip(), element[1]) for item in text.strip("{} ").split(",") if text]
            if None not in items:
                data = b"".join(item.value.to_bytes(size, "little") for item in items if item)
                return data.rstrip(b"\0") if variable.size else data
        if variable.string is None:
            text = WORD.sub(lambda word: repr(self.identity(word[0])) if word[0] in self.stable else word[0], text)
        # Rows in braces are padded to the declared bounds.
        bounds = variable.declaration.rpartition(variable.name)[2] if text.count("{") > 1 else ""
        return element and element[1], (bounds + text).replace(" ", "")
