"""Operands, with each name resolved in the scope where it stands."""

import re
from functools import lru_cache

from msgspec import Struct

from inspector.formats.brackets import split_commas
from inspector.ir.operations import (
    SINK,
    Address,
    Compound,
    Literal,
    Operand,
    Register,
    Special,
    Symbol,
    UnreadableError,
)
from inspector.lift.ptx.literals import parse_integer

_NAME = re.compile(r"[%$A-Za-z_][$\w]*")
_BASE_AND_OFFSETS = re.compile(r"([%$\w]+)((?:(?:\+-?|-)\w+)*)")
_NUMERIC = re.compile(r"(?:\d[\w.]*+|\.\d+|[-+*/()~!<>&|^])+")
_REGISTERS = re.compile(r"\.reg\s*(?:\.align\s+\d+\s*)?\.(pred|[a-z]+(\d+)(?:x(\d))?)\s*([^.].*);")
_RANGE = re.compile(r"(.+?)\s*<\s*(\w+)\s*>")
_FIXED_SPECIAL = re.compile(
    r"%(?:n?tid|n?ctaid|n?clusterid|cluster_n?cta(?:id|rank)|laneid|lanemask_\w+|nsmid|nwarpid|gridid|envreg\d+"
    r"|(?:dynamic|total|aggr)_smem_size|is_explicit_cluster|reserved_smem_offset_\w+)(?:\.[xyz])?"
)


def register_width(declaration: str) -> int:
    match = _REGISTERS.fullmatch(declaration)
    if not match:
        raise UnreadableError(declaration)
    return int(match[2] or 1) * int(match[3] or 1)


class _Range(Struct):
    """The registers that `%r<9>` declares."""

    count: int
    width: int


class Scope:
    def __init__(self, outer: "Scope | None" = None) -> None:
        self.outer = outer
        self.names: dict[str, Operand] = {}
        self._ranges: dict[str, _Range] = {}
        self._parsed: dict[str, Operand] = {}

    def declare(self, name: str, operand: Operand) -> None:
        self.names[name] = operand
        self._parsed.clear()

    def declare_registers(self, declaration: str) -> None:
        width = register_width(declaration)
        for name in split_commas(_REGISTERS.sub(r"\4", declaration)):
            if numbered := _RANGE.fullmatch(name):
                count = parse_integer(numbered[2])
                if count is None or numbered[1][-1].isdigit():
                    raise UnreadableError(declaration)
                self._ranges[numbered[1]] = _Range(count, width)
                self._parsed.clear()
            else:
                self.declare(name, Register(name, width))

    def operand(self, text: str) -> Operand:
        parsed = self._parsed.get(text)
        if parsed is None:
            found = None if text[:1] in "[{(-0123456789" else self._find(text)
            parsed = self._parsed[text] = found or self._parse(text.replace(" ", ""))
        return parsed

    def _find(self, name: str) -> Operand | None:
        scope: Scope | None = self
        while scope:
            if found := scope.names.get(name) or scope._numbered(name):
                return found
            scope = scope.outer
        return None

    def _numbered(self, name: str) -> Operand | None:
        prefix = name.rstrip("0123456789")
        digits, declared = name.removeprefix(prefix), self._ranges.get(prefix)
        if declared and 0 < len(digits) < 10 and int(digits) < declared.count:
            name = f"{prefix}{int(digits)}"
            return self.names.setdefault(name, Register(name, declared.width))
        return None

    def _parse(self, text: str) -> Operand:
        if text == "_":
            return SINK
        if text == "WARP_SZ":
            return Literal("32")
        if text[:1] + text[-1:] in ("[]", "{}", "()"):
            parts = split_commas(text[1:-1])
            if text[0] == "[" and len(parts) == 1:
                return self._address(parts[0], in_brackets=True)
            return Compound(text[0], tuple(map(self.operand, parts)))
        if _NUMERIC.fullmatch(text):
            return Literal(text)
        if "|" in text:
            return Compound("|", tuple(map(self.operand, text.split("|"))))
        if text[:1] == "!":
            return Compound("!", (self.operand(text[1:]),))
        name, dot, selector = text.partition(".")
        if not _NAME.fullmatch(name):
            return self._address(text, in_brackets=False)
        if (found := self._find(name)) and re.fullmatch(r"|[bh]\d+", selector):
            return Compound(dot + selector, (found,)) if dot else found
        if not found and name[0] == "%":
            return Special(text, bool(_FIXED_SPECIAL.fullmatch(text)))
        if not (found or dot):
            return Symbol(name)  # one of the module's
        raise UnreadableError(f"the operand {text}")

    def registers_in(self, text: str) -> list[Register]:
        """For an operand that cannot be read."""
        return [found for name in _NAME.findall(text) if isinstance(found := self._find(name), Register)]

    def _address(self, text: str, in_brackets: bool) -> Address:
        match = _BASE_AND_OFFSETS.fullmatch(text)
        offset = _total(match[2]) if match else None
        if not match or offset is None or not (in_brackets or match[2]):
            raise UnreadableError(f"the operand {text}")
        return Address(self.operand(match[1]), offset, in_brackets)


@lru_cache(maxsize=4096)
def _total(offsets: str) -> int | None:
    terms = [parse_integer(term) for term in re.findall(r"-?\w+", offsets)]
    return None if None in terms else sum(filter(None, terms))
