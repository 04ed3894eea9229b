"""Undefined names that are mistakes in a listing, rather than context that its author left out.

These are typos, API functions that the toolkit does not have, and undeclared local variables. They are never guessed.
"""

import re
from functools import cached_property
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import OSA, Prefix

from inspector.source.excerpts import Piece
from inspector.source.syntax import text_of
from inspector.teach.listings.standard_names import api_names, is_standard, runtime_functions
from inspector.teach.listings.structure import Structure
from inspector.teach.read.classify import masked

_INDEX_VARIABLES = ("threadIdx", "blockIdx", "blockDim", "gridDim")
_BUILT_IN = (*_INDEX_VARIABLES, "warpSize", "__syncthreads", "__syncwarp", "atomicAdd", "printf", "clock_t", "clock64")
_SPECIFIERS = ("__global__", "__device__", "__host__", "__shared__", "__constant__", "__managed__", "__restrict__")
_TYPES = ("float", "double", "unsigned", "size_t")
_SHORTEST_TYPO = 5
_SHORTEST_API_TYPO = 14  # shorter names, such as `cudaStream`, are often variables
_REMOVED = re.compile(r"cuda(?:Bind|Unbind)(?:Texture|Surface)\w*|cudaConfigureCall|__shfl(?:_up|_down|_xor)?|__ballot")
_API_FAMILY = re.compile(r"cuda[A-Z][a-z]+")
_CONSTANT_NAME = re.compile(r"[^a-z]+|k[A-Z]\w*")
_FILE_SCOPE_NAME = re.compile(r"[cdg]_\w+|\w+(?i:dim|size|width|height|count)|num\w+")


class NameChecker:
    def __init__(self, structure: Structure, toolkit_headers: Path) -> None:
        self._structure = structure
        self._headers = toolkit_headers
        self._code = masked("\n".join(structure.lines))
        self._declared = {text_of(binding.name) for piece in structure.pieces for binding in piece.bindings}

    def explain(self, name: str) -> str | None:
        """Why it is an error that `name` is undefined, or None if the surrounding program may define it."""
        if intended := self.intended_name(name):
            return f"`{name}` is not defined. Did you mean `{intended}`?"
        if self._is_missing_api(name):
            return f"`{name}` is not part of this toolkit's CUDA API."
        for piece in self._structure.complete_functions:
            if self._is_local_variable(name, piece):
                return f"`{name}` is not declared in `{piece.defines[0]}`."
        return None

    def intended_name(self, name: str) -> str | None:
        """The name that `name` is probably a typo for."""
        built_in = [*_BUILT_IN, *_SPECIFIERS, *runtime_functions(self._headers)]
        if name in built_in or name in self._declared:
            return None
        if len(name) < _SHORTEST_TYPO or name.isupper():  # `N` and `n` are distinct names, unless `n` is never used
            return next((other for other in self._unused if other.lower() == name.lower()), None)
        if name.startswith("cuda") and len(name) >= _SHORTEST_API_TYPO and name not in api_names(self._headers):
            built_in += sorted(other for other in api_names(self._headers) if OSA.distance(name, other) == 1)
        if re.search(rf"<<<[^>]*\b{name}\s*[,>]", self._code):  # a host variable such as `blockdim`
            built_in = [other for other in built_in if other not in _INDEX_VARIABLES]
        is_reserved = name.startswith(("cuda", "_")) or name.endswith("_t")
        is_vector = bool(re.search(rf"\b{name}\s*\.\s*[xyz]\b", self._code)) and not re.search(r"_|s$", name)
        candidates = [*built_in, *_TYPES, *sorted(self._declared)]
        for other, distance, _ in process.extract(
            name, candidates, scorer=OSA.distance, processor=str.lower, score_cutoff=2
        ):
            if other in built_in and (distance == 0 or (is_vector and distance == 1 and other in _INDEX_VARIABLES)):
                return other
            is_near = distance == 0 or _is_typo(name, other) or (is_reserved and other in built_in)
            if name[0] == other[0] and is_near:
                return other
        return None

    def _is_missing_api(self, name: str) -> bool:
        """Whether it is called or used as a type like `cudaGetSomething`, but no header of the toolkit has it."""
        if _REMOVED.fullmatch(name):
            return True
        family = _API_FAMILY.match(name)
        if not family or not re.search(rf"\b{name}\s*[(\s]\s*[\w&)(]", self._code):
            return False
        is_family = any(function.startswith(family[0]) for function in runtime_functions(self._headers))
        return is_family and name not in api_names(self._headers)

    def _is_local_variable(self, name: str, function: Piece) -> bool:
        """A name that is only read and looks like a constant, a setting or a table may be defined at file scope."""
        kinds = {mention.kind for mention in function.mentions if mention.name == name}
        if kinds != {"value"} or is_standard(name) or _CONSTANT_NAME.fullmatch(name):
            return False
        code = masked(function.text)
        if re.search(rf"\b[A-Z][A-Z_\d]+\s*\(\s*{name}\b", code):  # a macro may declare it
            return False
        if name in self._local_names:
            return True
        is_written = re.search(rf"(?<![\w.>]){name}\s*(?:\[[^=;]*\]\s*)?(?:[-+*/|&^]?=(?!=)|\+\+|--)", code)
        is_table = len(name) > 2 and re.search(rf"\b{name}\s*[\[.]", code) and not is_written
        return not (is_table or _FILE_SCOPE_NAME.fullmatch(name))

    @cached_property
    def _unused(self) -> list[str]:
        """The parameters and local variables that are only declared."""
        functions = self._structure.complete_functions
        names = {text_of(binding.name) for piece in functions for binding in piece.bindings}
        return sorted(name for name in names if len(re.findall(rf"\b{name}\b", self._code)) == 1)

    @cached_property
    def _local_names(self) -> set[str]:
        """The parameters and local variables of the listing's other functions."""
        functions = (piece for piece in self._structure.pieces if piece.role == "function")
        return {text_of(binding.name) for piece in functions for binding in piece.bindings}


def _is_typo(name: str, other: str) -> bool:
    """Whether two letters are swapped or one is missing inside a word. `block` and `blocks` are distinct names."""
    if OSA.distance(name, other) != 1:
        return False
    shorter, longer = sorted((name, other), key=len)
    index = Prefix.similarity(shorter, longer)
    is_inside_word = index < len(shorter) and longer[index - 1 : index + 1].isalpha() and longer[index].islower()
    return is_inside_word and (len(name) != len(other) or sorted(name) == sorted(other))
