"""Mangled names.

_ZN5image6invertIfEEvPT_  ->  void image::invert<float>(float*)
"""

import re
from functools import lru_cache

import pycxxfilt

from inspector.model.record import Record

# Operators and anonymous namespaces hold brackets that pair with nothing.
_TOKEN = re.compile(
    r"\(anonymous namespace\)|\[abi:\w+\]"
    r"|\boperator<(?=<[^<(=])"  # `operator<<int>` is operator< with its template arguments
    r"|\boperator(?:\(\)|\[\]|<=>|<<=?|>>=?|->\*?|[-+*/%^&|~!=<>,]{1,2}(?<![^<]<)|[<>])"
    r"|::|[\w$~'#]+|.",
    re.S,
)
_COMPILER_SCOPE = re.compile(r"\(anonymous namespace\)|_INTERNAL_\w+|_GLOBAL__N_\w+")
_STATIC_PREFIX = re.compile(r"__nv_static_(\d{1,4})_")
_QUALIFIERS = {"const", "volatile", "&", " "}


class Name(Record):
    scope: tuple[str, ...]
    base: str
    template_arguments: str = ""  # with their angle brackets
    parameters: tuple[str, ...] | None = None  # None where the symbol does not say

    @property
    def title(self) -> str:
        return "::".join((*self.scope, self.base)) + self.template_arguments

    @property
    def is_lambda(self) -> bool:
        return self.base == "operator()" and bool(self.scope) and self.scope[-1].startswith(("'lambda", "$_"))


def without_module_prefix(symbol: str) -> str:
    """Under -rdc, a name with internal linkage is prefixed with its module's id."""
    static = _STATIC_PREFIX.match(symbol)
    return symbol[static.end() + int(static[1]) + 1 :] if static else symbol


def demangle(symbol: str) -> str:
    """The symbol as C++, or as it is if it is no mangled name."""
    symbol = without_module_prefix(symbol)
    if not symbol.startswith("_Z"):
        return symbol
    try:
        return pycxxfilt.demangle(symbol) or symbol
    except ValueError:
        return symbol


@lru_cache(maxsize=4096)
def parse_name(symbol: str) -> Name:
    tokens = _group(demangle(symbol))
    while tokens and tokens[-1] in _QUALIFIERS:
        tokens.pop()
    while len(tokens) > 1 and tokens[-2].startswith(("(*", "(&")):  # `int (*f(char))(int)` returns a pointer
        tokens = _group(tokens[-2][1:-1].lstrip("*& ").removesuffix(" const"))
    parameters = _split_list(tokens.pop()) if tokens and _is_group(tokens[-1], "(") else None
    arguments = tokens.pop() if tokens and _is_group(tokens[-1], "<") else ""
    parts = [""]
    for index, token in enumerate(tokens):
        if token == "operator":  # a conversion, new or delete: the rest is its name
            parts[-1] = "".join(tokens[index:])
            break
        if token == "::":
            parts.append("")
        elif token == " ":
            if not _QUALIFIERS.intersection(tokens[index + 1 : index + 2]):
                parts = [""]  # what came before was the return type
        elif token not in _QUALIFIERS and not _is_group(token, "(<["):
            parts[-1] += token
    scope = tuple(part for part in parts[:-1] if part and not _COMPILER_SCOPE.fullmatch(part))
    return Name(scope, parts[-1] or symbol, arguments, parameters)


def _is_group(token: str, openers: str) -> bool:
    return token[0] in openers and token != "(anonymous namespace)"


def _group(text: str) -> list[str]:
    """Tokens, with each outermost `(...)` and `<...>` as one."""
    tokens: list[str] = []
    parentheses = angles = 0
    for token in _TOKEN.findall(text):
        if parentheses or angles:
            tokens[-1] += token
        else:
            tokens.append(token)
        parentheses += (token == "(") - (token == ")")
        if not parentheses:  # inside parentheses, < and > may compare
            angles = max(0, angles + (token == "<") - (token == ">"))
    return tokens


def _split_list(group: str) -> tuple[str, ...]:
    items = [""]
    for token in _group(group[1:-1]):
        if token == ",":
            items.append("")
        else:
            items[-1] += token
    return tuple(item.strip() for item in items if item)
