"""A cubin: an ELF file whose `.nv.info` sections describe each kernel.

record  u8 format, u8 attribute, u16 value; in format 4 the value is the length of a payload that follows
"""

import math
import struct
from collections import defaultdict
from enum import IntEnum

from inspector.formats.elf import FUNCTION, OBJECT, Elf, ElfSymbol
from inspector.formats.names import parse_name
from inspector.model.architecture import Arch
from inspector.model.program import Kernel, Param, Section, Symbol
from inspector.model.record import Record

_RECORD = struct.Struct("<BBH")
_SIZED = 4
_KERNEL_BIT = 0x10
_RESERVED_SHARED = 1024
_UNKNOWN_STACK = 0xFFFFFFFF


class _Attribute(IntEnum):
    MAX_THREADS = 0x05
    PARAM_BANK = 0x0A
    REQUIRED_THREADS = 0x10
    MIN_STACK = 0x12
    PARAM = 0x17
    REGISTERS = 0x2F
    CLUSTER = 0x3D
    LARGE_PARAM = 0x45
    BARRIERS = 0x4C


class Cubin(Record):
    arch: Arch  # without its `f`, which only the fatbin records
    kernels: tuple[Kernel, ...]
    sections: tuple[Section, ...]
    symbols: tuple[Symbol, ...]


class _Info:
    """The records of one section, by attribute."""

    def __init__(self, elf: Elf, name: str) -> None:
        self.elf = elf
        self.records: defaultdict[int, list[tuple[int, bytes]]] = defaultdict(list)
        section = elf.by_name.get(name)
        offset, end = (section.offset, section.offset + section.size) if section else (0, 0)
        while offset < end:
            form, attribute, value = elf.reader.unpack(_RECORD, offset, f"{name} record")
            offset += _RECORD.size
            payload = elf.reader.slice(offset, value, f"{name} payload") if form == _SIZED else b""
            self.records[attribute].append((offset, bytes(payload) or value.to_bytes(2, "little")))
            offset += len(payload)

    def all(self, attribute: int, layout: str) -> list[tuple[int, ...]]:
        size = struct.calcsize(layout)
        for offset, payload in self.records[attribute]:
            if len(payload) < size:
                raise self.elf.reader.error(offset, f"{size} bytes for attribute {attribute:#x}")
        return [struct.unpack_from(layout, payload) for _, payload in self.records[attribute]]

    def first(self, attribute: int, layout: str) -> tuple[int, ...] | None:
        return next(iter(self.all(attribute, layout)), None)


def parse_cubin(data: bytes, artifact: str = "cubin") -> Cubin:
    elf = Elf(data, artifact)
    arch, symbols, info = _architecture(elf), elf.symbols(), _Info(elf, ".nv.info")
    registers, stacks = (
        {row[0]: row[1] for row in info.all(attribute, "<II")}
        for attribute in (_Attribute.REGISTERS, _Attribute.MIN_STACK)
    )
    return Cubin(
        arch,
        tuple(
            _kernel(elf, arch, symbol, registers.get(index), stacks.get(index))
            for index, symbol in enumerate(symbols)
            if _is_kernel(symbol) and 0 < symbol.section < len(elf.sections)
        ),
        tuple(Section(section.name, section.size, section.in_file) for section in elf.sections if section.name),
        tuple(_symbol(elf, symbol) for symbol in symbols if symbol.name and symbol.type in (FUNCTION, OBJECT, 13)),
    )


def _architecture(elf: Elf) -> Arch:
    if elf.abi_version < 8:
        return Arch(elf.flags & 0xFF, "a" if elf.flags & 0x800 else "")
    specific = _Info(elf, ".nv.compat").first(0x09, "<B")  # 12.9 has it in the flags instead
    is_specific = specific == (1,) if specific else elf.flags & 0x8
    return Arch(elf.flags >> 8 & 0xFF, "a" if is_specific else "")


def _is_kernel(symbol: ElfSymbol) -> bool:
    return symbol.type == FUNCTION and bool(symbol.other & _KERNEL_BIT)


def _symbol(elf: Elf, symbol: ElfSymbol) -> Symbol:
    return Symbol(
        symbol.name,
        "kernel" if _is_kernel(symbol) else "function" if symbol.type == FUNCTION else "object",
        symbol.size,
        elf.sections[symbol.section].name if 0 < symbol.section < len(elf.sections) else None,
        symbol.value,
    )


def _kernel(elf: Elf, arch: Arch, symbol: ElfSymbol, registers: int | None, stack: int | None) -> Kernel:
    info, text, name = (
        _Info(elf, f".nv.info.{symbol.name}"),
        elf.sections[symbol.section],
        parse_name(symbol.name),
    )
    params = [(order, offset, word >> 18) for _, order, offset, word in info.all(_Attribute.PARAM, "<IHHI")]
    params += [(order, offset, size) for _, order, offset, size in info.all(_Attribute.LARGE_PARAM, "<IHHH")]
    bank = info.first(_Attribute.PARAM_BANK, "<IH")
    bound = info.first(_Attribute.MAX_THREADS, "<III")
    barriers = info.first(_Attribute.BARRIERS, "<B")
    return Kernel(
        symbol=symbol.name,
        name=name.base,
        title=name.title,
        params=tuple(Param(offset, size) for _, offset, size in sorted(params)),
        param_base=bank[1] if bank else None,
        registers=text.info >> 24 if registers is None else registers,  # some libraries lack the record
        shared_bytes=_declared_shared(elf, arch, symbol.name),
        stack_bytes=None if stack == _UNKNOWN_STACK else stack,
        barriers=barriers[0] if barriers else text.flags >> 20 & 0x1F,  # 12.0 has them in the section's flags
        code_bytes=symbol.size,
        launch_bound=math.prod(bound) if bound else None,
        required_block=info.first(_Attribute.REQUIRED_THREADS, "<III"),
        cluster=info.first(_Attribute.CLUSTER, "<III"),
    )


def _declared_shared(elf: Elf, arch: Arch, symbol: str) -> int:
    section = elf.by_name.get(f".nv.shared.{symbol}")
    size = section.size if section else 0
    includes_reserve = arch.number >= 90 and not elf.is_relocatable and size >= _RESERVED_SHARED
    return size - _RESERVED_SHARED if includes_reserve else size
