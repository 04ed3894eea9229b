"""`.cudafe1.gpu`: the functions and variables that the device front end kept, lowered to C.

# 6 "add.cu"
___device__(static  __no_sc__) float _Z3addff(
float x, float y){
"""

import re

from msgspec.structs import replace

from inspector.formats.brackets import bracket_end, split_commas
from inspector.formats.graph import reachable
from inspector.formats.nvcc.preprocessed import iter_rows
from inspector.model.record import Record
from inspector.model.source import Location

_FUNCTION = re.compile(r"(?:^|\s)(?P<qualifier>___(?:device|tile)__(?=\()|__(?:tile_)?global__(?=\s))")
_VARIABLE = re.compile(r'[^"]*?(?<!\S)__(?:device|constant|shared|managed)__\s')
_DECORATION = re.compile(r"\b___?\w+__\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)")
_FUNCTION_NAME = re.compile(r"\b(\w++)\(")
_VARIABLE_NAME = re.compile(r"\b(\w++)\s*(?:[\[=;]|\)+\s*[(\[])")


class Kept(Record):
    """A function or variable that the device front end kept."""

    symbol: str
    at: Location
    qualifier: str | None  # a function's, as the front end spells it; None for a variable
    uses: frozenset[str] = frozenset()  # every identifier in its body or initialiser

    @property
    def is_kernel(self) -> bool:
        return self.qualifier in ("__global__", "__tile_global__")

    @property
    def is_tile_code(self) -> bool:
        return self.qualifier in ("___tile__", "__tile_global__")


def parse_front_end(text: str) -> dict[str, Kept]:
    """Definitions by symbol. Prototypes are left out."""
    bodies: dict[Kept, list[str]] = {}
    body: list[str] = []
    for row in iter_rows(text, reprinted=True):
        function = _FUNCTION.search(row.text.partition('"')[0])
        if function or _VARIABLE.match(row.text):
            body = []
            if symbol := _defined_symbol(row.text, is_function=bool(function)):
                bodies[Kept(symbol, row.at, function["qualifier"] if function else None)] = body
        body.append(row.text)
    return {
        head.symbol: replace(head, uses=frozenset(re.findall(r"\w+", " ".join(rows))) - {head.symbol})
        for head, rows in bodies.items()
    }


def parse_parameters(text: str, symbol: str) -> list[tuple[str, str | None]]:
    """The type and name of each parameter in a function's definition."""
    for start in re.finditer(re.escape(f" {symbol}("), text):
        end = bracket_end(text, start.end() - 1)
        if text[end : end + 80].lstrip().startswith("{"):
            declarations = split_commas(re.sub(r"(?m)^#.*", "", text[start.end() : end - 1]))
            return [_parameter(declaration) for declaration in declarations if declaration != "void"]
    return []


def _parameter(declaration: str) -> tuple[str, str | None]:
    plain = " ".join(re.sub(r"\b(?:const|__restrict__|__val_param)\b", "", declaration).split())
    named = re.fullmatch(r"(.*?) ?\b(\w+)", plain)
    if named is None:
        return plain, None
    return named[1].replace(" *", "*"), None if named[2].startswith("__T") else named[2]


def reachable_from_kernels(kept: dict[str, Kept]) -> set[str]:
    kernels = (symbol for symbol, entity in kept.items() if entity.is_kernel)
    return set(reachable(kernels, lambda symbol: kept[symbol].uses & kept.keys()))


def _defined_symbol(head: str, *, is_function: bool) -> str | None:
    plain = _DECORATION.sub("", head)
    is_prototype = is_function and "{" not in plain and plain.rstrip().endswith(";")
    name = (_FUNCTION_NAME if is_function else _VARIABLE_NAME).search(plain)
    return name[1] if name and not is_prototype else None
