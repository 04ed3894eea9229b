"""The symbols, static data and relocations of the object that the host compiler made.

T _Z3addff
D block_size
U __cudaLaunchKernel
"""

import re
import struct
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator

from inspector.formats.binary.elf import FUNCTION, OBJECT, Elf, ElfSymbol
from inspector.model.capture import HostSymbolTable, StaticVariable

_LAUNCH = re.compile(r"cudaLaunchKernel(?:_ptsz)?")
_POP = "__cudaPopCallConfiguration"
_RELOCATION = struct.Struct("<Q4xIq")  # offset, symbol, addend
_RELOCATIONS, _SECTION_SYMBOL, _GLOBAL, _WRITABLE = 4, 3, 1, 1
_MAX_CONTENT = 4096  # bytes. Larger tables hold data, not launch sizes


class HostObject:
    def __init__(self, data: bytes) -> None:
        self._elf = Elf(data, "the host object")
        self._symbols = list(self._elf.iter_symbols())
        self._tables = {section.info: section for section in self._elf.sections if section.type == _RELOCATIONS}
        sections = range(1, len(self._elf.sections))
        self._defined = [s for s in self._symbols if s.type in (FUNCTION, OBJECT) and s.section in sections]
        self._by_section: defaultdict[int, list[ElfSymbol]] = defaultdict(list)
        for symbol in sorted(self._defined, key=lambda symbol: symbol.value):
            self._by_section[symbol.section].append(symbol)

    @property
    def symbols(self) -> HostSymbolTable:
        imports = frozenset(symbol.name for symbol in self._symbols[1:] if not symbol.section)
        return HostSymbolTable(
            functions=tuple(symbol.name for symbol in self._defined if symbol.type == FUNCTION),
            imports=imports,
            exports=frozenset(symbol.name for symbol in self._defined if symbol.binding == _GLOBAL),
        )

    @property
    def variables(self) -> dict[str, StaticVariable]:
        pointers: defaultdict[str, dict[int, tuple[str, int]]] = defaultdict(dict)
        for holder, offset, target, addend in self._iter_references(OBJECT):
            if target.type == _SECTION_SYMBOL and (inside := self._symbols_at(target.section, addend)):
                target, addend = inside[0], addend - inside[0].value
            pointers[holder.name][offset] = target.name, addend
        return {s.name: self._variable(s, pointers[s.name]) for s in self._defined if s.type == OBJECT}

    @property
    def direct_launchers(self) -> frozenset[str]:
        """The functions that call `cudaLaunchKernel` but, unlike a stub, take no configuration from a `<<<>>>`."""
        if not any(_LAUNCH.fullmatch(symbol.name) for symbol in self._symbols):  # as in most objects from CUDA 13 on
            return frozenset()
        calls = [(caller.name, callee.name) for caller, _, callee, _ in self._iter_references(FUNCTION)]
        stubs = {caller for caller, callee in calls if callee == _POP}
        return frozenset(caller for caller, callee in calls if _LAUNCH.fullmatch(callee)) - stubs

    def _variable(self, symbol: ElfSymbol, pointers: dict[int, tuple[str, int]]) -> StaticVariable:
        section = self._elf.sections[symbol.section]
        content = None if section.in_file else b""
        if section.in_file and symbol.size <= _MAX_CONTENT:
            content = bytes(self._elf.read(section)[symbol.value : symbol.value + symbol.size]).rstrip(b"\0")
        is_constant = not section.flags & _WRITABLE or self._elf.name_of(section).startswith(".data.rel.ro")
        return StaticVariable(symbol.size, content, pointers, is_constant)

    def _iter_references(self, kind: int) -> Iterator[tuple[ElfSymbol, int, ElfSymbol, int]]:
        """Yields each relocation within a symbol of this kind: that symbol, the offset, the target and the addend."""
        for section, symbols in self._by_section.items():
            if symbols[0].type == kind and (table := self._tables.get(section)):
                for offset, target, addend in _RELOCATION.iter_unpack(self._elf.read(table)):
                    for holder in self._symbols_at(section, offset):
                        yield holder, offset - holder.value, self._symbols[target], addend

    def _symbols_at(self, section: int, offset: int) -> list[ElfSymbol]:
        """The symbol that covers an offset, and its alias if it has one, as a constructor does."""
        symbols = self._by_section.get(section, [])
        end = bisect_right(symbols, offset, key=lambda symbol: symbol.value)
        return [symbol for symbol in symbols[max(end - 2, 0) : end] if offset < symbol.value + symbol.size]
