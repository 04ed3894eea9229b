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
    r"| (?:<[<=]?|>=) "  # comparisons and shifts, as in `enable_if<N < 4>`
    r"|::|[\w$~'#]+|.",
    re.S,
)
_COMPILER_SCOPES = ("(anonymous namespace)", "_INTERNAL_", "_GLOBAL__N_", "_3clocals_3e")  # Python's `<locals>`
# For debugging, Numba names a kernel's helpers by appending a word to its symbol, which no demangler accepts.
_NUMBA_HELPER = re.compile(r"(?P<kernel>_ZN.*B\dv\d+B.*?)(?P<word>__[a-z]+(?:_[a-z]+)?__)")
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
    if symbol.endswith("__") and (helper := _NUMBA_HELPER.fullmatch(symbol)):
        kernel = _parse(helper["kernel"])
        return Name((*kernel.scope, kernel.base), helper["word"])
    return _parse(symbol)


def _parse(symbol: str) -> Name:
    tokens = _group(demangle(symbol))
    while tokens and tokens[-1] in _QUALIFIERS:
        tokens.pop()
    while len(tokens) > 1 and tokens[-2].startswith(("(*", "(&")):  # `int (*f(char))(int)` returns a pointer
        tokens = _group(tokens[-2][1:-1].lstrip("*& ").removesuffix(" const"))
    parameters = _split_list(tokens.pop()) if tokens and _is_group(tokens[-1], "(") else None
    arguments = tokens.pop() if tokens and _is_group(tokens[-1], "<") else ""
    *scopes, base = _split_scopes(tokens)
    return Name(written_scopes(scopes), base or symbol, arguments, parameters)


def written_scopes(scopes: list[str]) -> tuple[str, ...]:
    """Drops the scopes that a compiler generated."""
    return tuple(scope for scope in scopes if scope and not scope.startswith(_COMPILER_SCOPES))


def _split_scopes(tokens: list[str]) -> list[str]:
    """`float a::B<T>::f` gives `a`, `B` and `f`."""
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
    return parts


def _is_group(token: str, openers: str) -> bool:
    return token[0] in openers and token != "(anonymous namespace)"


def _group(text: str) -> list[str]:
    """Tokens, with each outermost `(...)` and `<...>` as one."""
    groups: list[list[str]] = []
    parentheses = angles = 0
    for token in _TOKEN.findall(text):
        if parentheses or angles:
            groups[-1].append(token)
        else:
            groups.append([token])
        if token in "()":
            parentheses += 1 if token == "(" else -1
        elif token in "<>" and not parentheses:  # inside parentheses, < and > may compare
            angles = max(0, angles + (1 if token == "<" else -1))
    return list(map("".join, groups))


def _split_list(group: str) -> tuple[str, ...]:
    items = [""]
    for token in _group(group[1:-1]):
        if token == ",":
            items.append("")
        else:
            items[-1] += token
    return tuple(item.strip() for item in items if item)


def split_template(text: str) -> tuple[str, tuple[str, ...]]:
    """`a::B<int, C<2>>::D<x>` gives `a::B::D` and `int`, `C<2>`, `x`."""
    tokens = _group(text)
    lists = [token for token in tokens if _is_group(token, "<")]
    head = "".join(token for token in tokens if token not in lists)
    return head, tuple(argument for group in lists for argument in _split_list(group))
