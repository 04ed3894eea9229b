"""A cubin: an ELF file whose `.nv.info` sections describe each kernel.

The sections that belong to one kernel hold the index of its `.text` section in `sh_info`.
"""

import hashlib
import math
import re
import struct
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec.structs import replace

from inspector.formats.alignment import round_up
from inspector.formats.binary import nv_info
from inspector.formats.binary.elf import CUDA_MACHINE, FUNCTION, OBJECT, Elf, ElfSection, ElfSymbol
from inspector.formats.binary.reader import Bytes
from inspector.formats.graph import reachable
from inspector.formats.kernel_names import kernel_names
from inspector.formats.sass import FIRST_WITH_WIDE_INSTRUCTIONS, decode_controls
from inspector.model.architecture import Arch
from inspector.model.code import Control, SassFunction
from inspector.model.program import Kernel, Section, Symbol

_NOTES_ABI = 8  # from this version of the ELF ABI on, notes hold some of what the header held
_KERNEL_BIT = 0x10
_LOCAL, _GLOBAL = 0, 1  # bindings
_CUDA_OBJECT = 13  # the type of a variable's symbol under -rdc
_RESERVED_SHARED = 1024  # bytes that the driver keeps in each block, from sm_90 on
_UNKNOWN_STACK = 0xFFFFFFFF
_RELOCATION_SIZES = {4: 24, 9: 16}  # by section type

_BYTE = struct.Struct("<B")
_SIZES = struct.Struct("<III")  # x, y and z
_BANK = struct.Struct("<IH")  # its symbol, and where the parameters start
_CUDA_NOTE = struct.Struct("<HHH")
_NOTE_HEADER_SIZE = 12
_LARGEST_EMPTY = 256  # bytes of code, nearly all padding
# From sm_70 on: the MOV, IMAD.MOV or LDC that sets the stack pointer R1, and then EXIT with no predicate.
_EMPTY_CODE = re.compile(rb"(?:(?:\x02\x7a|\x24\x76|\x82\x7b)\x01.{13})?\x4d\x79", re.S)
_CALL = struct.Struct("<Ii")
_DIRECT_CALLS, _INDIRECT_CALLS = -1, -3
_FROM_DRIVER = re.compile(r"vprintf|malloc|free|__assertfail|__cuda_syscall\w*")  # linked when the code is loaded


class Origin(NamedTuple):
    virtual_arch: int | None = None  # the number of the one that a cubin was built from
    release: tuple[int, int] | None = None  # of CUDA


class LinkSymbols(NamedTuple):
    defined: frozenset[str]
    strong: frozenset[str]  # those that no other file may define, unlike templates and inline functions
    needed: frozenset[str]
    indirect_callers: frozenset[str]


class Cubin:
    """Each part is read when it is first asked for, and raises FormatError then."""

    def __init__(self, data: Bytes, artifact: str = "cubin") -> None:
        self.elf = Elf(data, artifact)
        if self.elf.machine != CUDA_MACHINE:
            raise self.elf.reader.error(18, f"the machine number of a cubin, {CUDA_MACHINE}")
        self._number = (self.elf.flags if self.elf.abi_version < _NOTES_ABI else self.elf.flags >> 8) & 0xFF

    @property
    def version(self) -> str:
        """The version in the form that a fatbin entry uses."""
        return f"1.{self.elf.abi_version}"

    @cached_property
    def arch(self) -> Arch:
        elf, number = self.elf, self._number
        if elf.abi_version < _NOTES_ABI:
            return Arch(number, "a" if elf.flags & 0x800 else "")
        record = nv_info.Info(elf, elf.find(".nv.compat")).first(nv_info.IS_ARCH_SPECIFIC, _BYTE)
        is_specific = record == (1,) if record else elf.flags & 0x8  # 12.9 has it in the flags
        if is_specific:
            return Arch(number, "a")
        options = elf.find(".note.nv.tkinfo")  # only the tool's own options tell of an `f`
        return Arch(number, "f" if options and re.search(rb"-arch sm_\d+f\b", elf.read(options)) else "")

    @cached_property
    def origin(self) -> Origin:
        elf = self.elf
        if elf.abi_version < _NOTES_ABI:
            return Origin((elf.flags >> 16) & 0xFF, divmod(elf.version, 10) if 100 <= elf.version < 1000 else None)
        note = elf.find(".note.nv.cuinfo") or elf.find(".note.nv.cuver")
        if note is None:
            return Origin()
        (name_size,) = elf.reader.unpack(_BYTE, note.offset, "note")
        contents = note.offset + _NOTE_HEADER_SIZE + round_up(name_size, 4)
        version, virtual_arch, release = elf.reader.unpack(_CUDA_NOTE, contents, "note")
        return Origin(virtual_arch, divmod(release, 10) if version >= 2 else None)

    @property
    def kept_ptx(self) -> str | None:
        """The PTX that a cubin with line tables embeds. Each line ends in a NUL."""
        section = self.elf.find(".nv_debug_ptx_txt")
        return str(self.elf.read(section), "utf-8", "replace").replace("\0", "\n") if section else None

    @cached_property
    def entries(self) -> list[ElfSymbol]:
        defined = range(1, len(self.elf.sections))
        marked = self.elf.iter_symbols(_KERNEL_BIT)
        return [symbol for symbol in marked if symbol.type == FUNCTION and symbol.section in defined]

    @cached_property
    def kernel_figures(self) -> tuple[Kernel, ...]:
        """The kernels without their parameters, barriers and bounds, which take as long again to read."""
        elf = self.elf
        if not self.entries:
            return ()
        registers, stacks = nv_info.values_by_symbol(elf, nv_info.REGISTERS, nv_info.MIN_STACK)
        shared = {section.info: section.size for section in elf.starting_with(".nv.shared.")}
        reserved = _RESERVED_SHARED if self._number >= 90 and not elf.is_relocatable else 0
        kernels = []
        for entry in self.entries:
            size, stack = shared.get(entry.section, 0), stacks.get(entry.index)
            kernel = Kernel(
                *kernel_names(entry.name),
                params=(),
                stack_bytes=None if stack == _UNKNOWN_STACK else stack,
                code_bytes=entry.size,
                is_empty=entry.size <= _LARGEST_EMPTY and self._exits_at_once(entry),
            )
            if (callees := self._unlinked_callees(entry)) is not None:
                if self._shared_pool:
                    size = self._with_unplaced_shared(entry, size)
                # Some libraries lack the record.
                most = max(registers.get(f.index) or elf.sections[f.section].info >> 24 for f in (entry, *callees))
                kernel = replace(kernel, registers=most, shared_bytes=size - reserved if size >= reserved else size)
            kernels.append(kernel)
        return tuple(kernels)

    @cached_property
    def kernels(self) -> tuple[Kernel, ...]:
        infos = self._by_owner(".nv.info.")
        kernels = []
        for kernel, entry in zip(self.kernel_figures, self.entries, strict=True):
            info = nv_info.Info(self.elf, infos.get(entry.section))
            barriers: int | None = _barriers(info, self.elf.sections[entry.section])
            if (callees := self._unlinked_callees(entry)) is None:
                barriers = None
            for callee in callees or ():
                own = _barriers(nv_info.Info(self.elf, infos.get(callee.section)), self.elf.sections[callee.section])
                barriers = max(barriers or 0, own)
            kernels.append(replace(_with_attributes(kernel, info), barriers=barriers, data_digests=self._data_digests))
        return tuple(kernels)

    def complete(self, functions: Iterable[SassFunction]) -> tuple[SassFunction, ...]:
        """Adds to disassembled functions what their listing does not show."""
        sections = {self.elf.name_of(section): section for section in self.elf.starting_with(".nv.info.")}
        texts = {self.elf.name_of(section): section for section in self.elf.starting_with(".text.")}
        completed = []
        for function in functions:
            info = nv_info.Info(self.elf, sections.get(f".nv.info.{function.symbol}"))
            bank = info.first(nv_info.PARAM_BANK, _BANK)
            base, tables, spills = bank[1] if bank else None, info.jump_tables(), info.spill_addresses()
            controls = self._controls(texts.get(f".text.{function.symbol}"))
            completed.append(
                replace(function, param_base=base, jump_tables=tables, spill_addresses=spills, controls=controls)
            )
        return tuple(completed)

    def _controls(self, text: ElfSection | None) -> tuple[Control, ...]:
        if text is None or self._number < FIRST_WITH_WIDE_INSTRUCTIONS:
            return ()
        code = self.elf.read(text)
        return decode_controls(word for (word,) in struct.iter_unpack("<8xQ", code[: len(code) // 16 * 16]))

    @cached_property
    def _data_digests(self) -> tuple[str, str]:
        sections = map(self.elf.find, (".nv.constant3", ".nv.global.init"))
        constant, initialised = (hashlib.sha256(self.elf.read(s) if s else b"").hexdigest()[:32] for s in sections)
        return constant, initialised

    @cached_property
    def code_digests(self) -> list[str]:
        """A hash for each kernel of its instructions and literal constants, including those of its callees."""
        literals = self._by_owner(".nv.constant2.")
        digests = []
        for entry in self.entries:
            digest = hashlib.sha256()
            for index in self._reached(entry):
                for section in filter(None, (self.elf.sections[index], literals.get(index))):
                    digest.update(self.elf.read(section))
            digests.append(digest.hexdigest()[:32])
        return digests

    @cached_property
    def sections(self) -> tuple[Section, ...]:
        named = ((self.elf.name_of(section), section) for section in self.elf.sections)
        return tuple(Section(name, section.size, section.in_file) for name, section in named if name)

    @cached_property
    def symbols(self) -> tuple[Symbol, ...]:
        kinds = (FUNCTION, OBJECT, _CUDA_OBJECT)
        return tuple(self._symbol(symbol) for symbol in self.elf.iter_symbols() if symbol.name and symbol.type in kinds)

    def _symbol(self, symbol: ElfSymbol) -> Symbol:
        sections = self.elf.sections
        section = self.elf.name_of(sections[symbol.section]) if 0 < symbol.section < len(sections) else None
        return Symbol(symbol.name, _kind(symbol), symbol.size, section, symbol.value)

    @cached_property
    def link_symbols(self) -> LinkSymbols:
        symbols, calls = self._call_graph
        defined = [symbol for symbol in symbols.values() if symbol.section and symbol.binding != _LOCAL]
        undefined = (s.name for s in symbols.values() if not s.section and s.binding == _GLOBAL)
        return LinkSymbols(
            frozenset(symbol.name for symbol in defined),
            frozenset(symbol.name for symbol in defined if symbol.binding == _GLOBAL),
            frozenset(name for name in undefined if not _FROM_DRIVER.fullmatch(name)),
            frozenset(symbol.name for symbol in symbols.values() if _INDIRECT_CALLS in calls.get(symbol.index, ())),
        )

    def _exits_at_once(self, entry: ElfSymbol) -> bool:
        return self._number >= 70 and bool(_EMPTY_CODE.match(self.elf.read(self.elf.sections[entry.section])))

    def _unlinked_callees(self, entry: ElfSymbol) -> list[ElfSymbol] | None:
        """The functions whose resources the linker will add to a kernel's. None if one may be in another file."""
        if not self.elf.is_relocatable:
            return []
        symbols, calls = self._call_graph
        callees = []
        for index in reachable([entry.index], lambda caller: calls.get(caller, ()))[1:]:
            symbol = symbols.get(index)
            if symbol and 0 < symbol.section < len(self.elf.sections):
                callees.append(symbol)
            elif not (symbol and _FROM_DRIVER.fullmatch(symbol.name)):
                return None
        return callees

    @cached_property
    def _call_graph(self) -> tuple[dict[int, ElfSymbol], dict[int, list[int]]]:
        """The symbols by index, and the indexes that each one calls. A row (0, -n) starts the nth list of pairs."""
        section = self.elf.find(".nv.callgraph")
        data = self.elf.read(section) if section else b""
        calls: dict[int, list[int]] = {}
        kind = None
        for caller, value in _CALL.iter_unpack(data[: len(data) - len(data) % _CALL.size]):
            if not caller:
                kind = value
            elif kind in (_DIRECT_CALLS, _INDIRECT_CALLS):
                calls.setdefault(caller, []).append(value if kind == _DIRECT_CALLS else _INDIRECT_CALLS)
        return {symbol.index: symbol for symbol in self.elf.iter_symbols()}, calls

    def _with_unplaced_shared(self, entry: ElfSymbol, size: int) -> int:
        """Under -rdc, the arrays of templates and of the file lie in one pool until the linker places them."""
        pool = self._shared_pool
        used = (symbol for index in self._reached(entry) for symbol in self._references.get(index, ()))
        variables = {symbol for symbol in used if symbol.type == _CUDA_OBJECT and symbol.section == pool}
        for variable in sorted(variables, key=lambda variable: -variable.value):  # the value is its alignment
            size = round_up(size, variable.value or 1) + variable.size
        return size

    @cached_property
    def _shared_pool(self) -> int | None:
        return self.elf.index_of(".nv_debug.shared") if self.elf.is_relocatable else None

    def _reached(self, entry: ElfSymbol) -> list[int]:
        """The kernel's section, and those of the functions that it calls. Under -rdc and -G each has its own."""
        return reachable([entry.section], self._callees)

    def _callees(self, section: int) -> list[int]:
        return [symbol.section for symbol in self._references.get(section, ()) if symbol.type == FUNCTION]

    @cached_property
    def _references(self) -> dict[int, list[ElfSymbol]]:
        """For each code section, the defined symbols that its relocations name."""
        elf = self.elf
        defined = {symbol.index: symbol for symbol in elf.iter_symbols() if 0 < symbol.section < len(elf.sections)}
        references: dict[int, list[ElfSymbol]] = {}
        for table in (*elf.starting_with(".rel.text."), *elf.starting_with(".rela.text.")):
            data, step = elf.read(table), _RELOCATION_SIZES.get(table.type, table.size + 1)
            named = (int.from_bytes(data[at : at + 4], "little") for at in range(12, table.size, step))
            references.setdefault(table.info, []).extend(defined[index] for index in named if index in defined)
        return references

    def _by_owner(self, prefix: str) -> dict[int, ElfSection]:
        return {section.info: section for section in self.elf.starting_with(prefix)}


def _kind(symbol: ElfSymbol) -> Literal["kernel", "function", "object"]:
    if symbol.type != FUNCTION:
        return "object"
    return "kernel" if symbol.other & _KERNEL_BIT else "function"


def _barriers(info: nv_info.Info, text: ElfSection) -> int:
    record = info.first(nv_info.BARRIERS, _BYTE)
    return record[0] if record else (text.flags >> 20) & 0x1F  # CUDA 12.0 uses the section's flags


def _with_attributes(kernel: Kernel, info: nv_info.Info) -> Kernel:
    bank = info.first(nv_info.PARAM_BANK, _BANK)
    bound = info.first(nv_info.MAX_THREADS, _SIZES)
    return replace(
        kernel,
        params=info.params(),
        param_base=bank[1] if bank else None,
        launch_bound=math.prod(bound) if bound else None,
        required_block=info.first(nv_info.REQUIRED_THREADS, _SIZES),
        cluster=info.first(nv_info.CLUSTER, _SIZES),
    )
