"""`.cudafe1.gpu`: the functions and variables that the device front end kept, lowered to C.

# 6 "add.cu"
___device__(static  __no_sc__) float _Z3addff(
float x, float y){
"""

import re

from inspector.formats.preprocessed import iter_rows
from inspector.model.record import Record
from inspector.model.source import Location

_FUNCTION = re.compile(r"(?:^|\s)(?:___device__\(|__global__\s)")
_VARIABLE = re.compile(r'[^"]*?(?<!\S)__(?:device|constant|shared|managed)__\s')
_DECORATION = re.compile(r"\b___?\w+__\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)")
_FUNCTION_NAME = re.compile(r"\b(_Z\w+)\(|(\w+)\(")
_VARIABLE_NAME = re.compile(r"(\w+)\s*(?:[\[=;]|\)+\s*[(\[])")


class Kept(Record):
    symbol: str
    at: Location
    is_function: bool
    is_kernel: bool
    uses: frozenset[str]  # every identifier in its body or initialiser


def parse_front_end(text: str) -> dict[str, Kept]:
    """Definitions by symbol. Prototypes are left out."""
    heads: list[tuple[str, Location, bool, bool, list[str]]] = []
    body: list[str] = []
    for row in iter_rows(text, reprinted=True):
        is_function = bool(_FUNCTION.search(row.text.partition('"')[0]))
        if is_function or _VARIABLE.match(row.text):
            body = []
            plain = _DECORATION.sub("", row.text)
            name = (_FUNCTION_NAME if is_function else _VARIABLE_NAME).search(plain)
            is_prototype = is_function and "{" not in plain and plain.rstrip().endswith(";")
            if name and not is_prototype:
                heads.append((name[name.lastindex or 0], row.at, is_function, "__global__" in row.text, body))
        body.append(row.text)
    return {
        symbol: Kept(symbol, at, is_function, is_kernel, frozenset(re.findall(r"\w+", " ".join(rows))) - {symbol})
        for symbol, at, is_function, is_kernel, rows in heads
    }


def reachable_from_kernels(kept: dict[str, Kept]) -> set[str]:
    reached = {symbol for symbol, entity in kept.items() if entity.is_kernel}
    pending = list(reached)
    while pending:
        new = (kept[pending.pop()].uses & kept.keys()) - reached
        reached |= new
        pending.extend(new)
    return reached
