"""A cubin: an ELF file whose `.nv.info` sections describe each kernel.

record  u8 format, u8 attribute, u16 value; in format 4 the value is the length of a payload that follows

The sections that belong to one kernel hold the index of its `.text` section in `sh_info`.
"""

import hashlib
import math
import re
import struct
from collections import defaultdict
from functools import cached_property, lru_cache

from msgspec.structs import replace

from inspector.formats.binary import Bytes
from inspector.formats.elf import CUDA_MACHINE, FUNCTION, OBJECT, Elf, ElfSection, ElfSymbol
from inspector.formats.kernel_names import kernel_names
from inspector.model.architecture import Arch
from inspector.model.program import Kernel, Param, Section, Symbol

_SIZED = 4
_KERNEL_BIT = 0x10
_CUDA_OBJECT = 13  # the type of a variable's symbol under -rdc
_RESERVED_SHARED = 1024
_UNKNOWN_STACK = 0xFFFFFFFF
_RELOCATION_SIZES = {4: 24, 9: 16}  # by section type

_MAX_THREADS, _PARAM_BANK, _REQUIRED_THREADS, _MIN_STACK, _PARAM = 0x05, 0x0A, 0x10, 0x12, 0x17
_REGISTERS, _CLUSTER, _LARGE_PARAM, _BARRIERS = 0x2F, 0x3D, 0x45, 0x4C
_IS_ARCH_SPECIFIC = 0x09  # in .nv.compat

_BYTE, _PAIR, _TRIPLE, _BANK = map(struct.Struct, ("<B", "<II", "<III", "<IH"))
_PAIR_RECORD, _PARAM_RECORD, _CUDA_INFO = map(struct.Struct, ("<BBHII", "<xB6xHHI", "<HHH"))


class _Info:
    """The records of one section: where each attribute's payloads start and end."""

    def __init__(self, elf: Elf, section: ElfSection | None) -> None:
        self.reader = elf.reader
        self.start = section.offset if section else 0
        self.data = data = bytes(elf.read(section)) if section else b""
        self.spans: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        offset, size = 0, len(data)
        while offset + 4 <= size:
            if data[offset] == _SIZED:
                start, end = offset + 4, offset + 4 + data[offset + 2] + (data[offset + 3] << 8)
            else:
                start, end = offset + 2, offset + 4
            self.spans[data[offset + 1]].append((start, end))
            offset = end
        if offset != size:
            raise self.reader.error(self.start, f"whole attribute records in these {size:,} bytes")

    def all(self, attribute: int, layout: struct.Struct) -> list[tuple[int, ...]]:
        return [layout.unpack_from(self.data, start) for start in self._starts(attribute, layout.size)]

    def first(self, attribute: int, layout: struct.Struct) -> tuple[int, ...] | None:
        return self.all(attribute, layout)[0] if attribute in self.spans else None

    def whole_records(self, attribute: int, size: int) -> bytes:
        return b"".join([self.data[start - 4 : start - 4 + size] for start in self._starts(attribute, size - 4)])

    def _starts(self, attribute: int, size: int) -> list[int]:
        spans = self.spans.get(attribute, [])
        starts = [start for start, end in spans if end - start >= size]
        if len(starts) < len(spans):
            raise self.reader.error(self.start + spans[0][0], f"{size} bytes for attribute {attribute:#x}")
        return starts


class Cubin:
    """Each part is read when it is first asked for, and raises FormatError then."""

    def __init__(self, data: Bytes, artifact: str = "cubin") -> None:
        self.elf = Elf(data, artifact)
        if self.elf.machine != CUDA_MACHINE:
            raise self.elf.reader.error(18, f"the machine number of a cubin, {CUDA_MACHINE}")
        self._number = (self.elf.flags if self.elf.abi_version < 8 else self.elf.flags >> 8) & 0xFF

    @property
    def version(self) -> str:
        """As a fatbin's entry would give it."""
        return f"1.{self.elf.abi_version}"

    @cached_property
    def arch(self) -> Arch:
        elf, number = self.elf, self._number
        if elf.abi_version < 8:
            return Arch(number, "a" if elf.flags & 0x800 else "")
        specific = _Info(elf, elf.find(".nv.compat")).first(_IS_ARCH_SPECIFIC, _BYTE)  # 12.9 has it in the flags
        if specific == (1,) if specific else elf.flags & 0x8:
            return Arch(number, "a")
        options = elf.find(".note.nv.tkinfo")  # only the tool's own options tell of an `f`
        return Arch(number, "f" if options and re.search(rb"-arch sm_\d+f\b", elf.read(options)) else "")

    @cached_property
    def origin(self) -> tuple[int | None, tuple[int, int] | None]:
        """The number of the virtual architecture that it was built from, and the CUDA release that built it."""
        elf = self.elf
        if elf.abi_version < 8:
            return elf.flags >> 16 & 0xFF, divmod(elf.version, 10) if 100 <= elf.version < 1000 else None
        note = elf.find(".note.nv.cuinfo") or elf.find(".note.nv.cuver")
        if note is None:
            return None, None
        (name_size,) = elf.reader.unpack(_BYTE, note.offset, "note")
        version, virtual, release = elf.reader.unpack(_CUDA_INFO, note.offset + 12 + name_size + -name_size % 4, "note")
        return virtual, divmod(release, 10) if version >= 2 else None

    @cached_property
    def entries(self) -> list[ElfSymbol]:
        count = len(self.elf.sections)
        return [
            symbol for symbol in self.elf.iter_symbols(_KERNEL_BIT) if _is_kernel(symbol) and 0 < symbol.section < count
        ]

    @cached_property
    def kernel_figures(self) -> tuple[Kernel, ...]:
        """The kernels without their parameters, barriers and bounds, which take as long again to read."""
        elf = self.elf
        if not self.entries:
            return ()
        registers, stacks = _by_symbol(elf, _REGISTERS, _MIN_STACK)
        shared = {section.info: section.size for section in elf.starting_with(".nv.shared.")}
        reserved = _RESERVED_SHARED if self._number >= 90 and not elf.is_relocatable else 0
        kernels = []
        for entry in self.entries:
            size, stack = shared.get(entry.section, 0), stacks.get(entry.index)
            if self._shared_pool:
                size = self._with_unplaced_shared(entry, size)
            kernels.append(
                Kernel(
                    *kernel_names(entry.name),
                    params=(),
                    # Some libraries lack the record.
                    registers=registers.get(entry.index) or elf.sections[entry.section].info >> 24,
                    shared_bytes=size - reserved if size >= reserved else size,
                    stack_bytes=None if stack == _UNKNOWN_STACK else stack,
                    code_bytes=entry.size,
                )
            )
        return tuple(kernels)

    @cached_property
    def kernels(self) -> tuple[Kernel, ...]:
        infos = self._by_owner(".nv.info.")
        return tuple(
            _described(kernel, _Info(self.elf, infos.get(entry.section)), self.elf.sections[entry.section])
            for kernel, entry in zip(self.kernel_figures, self.entries, strict=True)
        )

    @cached_property
    def code_digests(self) -> list[str]:
        """For each kernel: of its instructions and literal constants, and those of the functions that it calls."""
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
        sections = self.elf.sections
        return tuple(
            Symbol(
                symbol.name,
                "kernel" if _is_kernel(symbol) else "function" if symbol.type == FUNCTION else "object",
                symbol.size,
                self.elf.name_of(sections[symbol.section]) if 0 < symbol.section < len(sections) else None,
                symbol.value,
            )
            for symbol in self.elf.iter_symbols()
            if symbol.name and symbol.type in (FUNCTION, OBJECT, _CUDA_OBJECT)
        )

    def _with_unplaced_shared(self, entry: ElfSymbol, size: int) -> int:
        """Under -rdc, the arrays of templates and of the file lie in one pool until the linker places them."""
        pool = self._shared_pool
        used = (symbol for index in self._reached(entry) for symbol in self._references.get(index, ()))
        variables = {symbol for symbol in used if symbol.type == _CUDA_OBJECT and symbol.section == pool}
        for variable in sorted(variables, key=lambda variable: -variable.value):  # the value is its alignment
            size += -size % (variable.value or 1) + variable.size
        return size

    @cached_property
    def _shared_pool(self) -> int | None:
        return self.elf.index_of(".nv_debug.shared") if self.elf.is_relocatable else None

    def _reached(self, entry: ElfSymbol) -> list[int]:
        """The kernel's section, and those of the functions that it calls. Under -rdc and -G each has its own."""
        reached = [entry.section]
        for index in reached:
            callees = dict.fromkeys(s.section for s in self._references.get(index, ()) if s.type == FUNCTION)
            reached += [callee for callee in callees if callee not in reached]
        return reached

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


def _by_symbol(elf: Elf, *attributes: int) -> list[dict[int, int]]:
    """Figures of `.nv.info`. Nearly always every record there is one such pair, and they can be read as a table."""
    section = elf.find(".nv.info")
    if section and section.size % _PAIR_RECORD.size == 0:
        rows = list(_PAIR_RECORD.iter_unpack(elf.read(section)))
        if all(row[0] == _SIZED and row[2] == _PAIR.size for row in rows):
            return [{row[3]: row[4] for row in rows if row[1] == attribute} for attribute in attributes]
    info = _Info(elf, section)
    return [{row[0]: row[1] for row in info.all(attribute, _PAIR)} for attribute in attributes]


def _is_kernel(symbol: ElfSymbol) -> bool:
    return symbol.type == FUNCTION and bool(symbol.other & _KERNEL_BIT)


def _described(kernel: Kernel, info: _Info, text: ElfSection) -> Kernel:
    bank, bound = info.first(_PARAM_BANK, _BANK), info.first(_MAX_THREADS, _TRIPLE)
    barriers = info.first(_BARRIERS, _BYTE)
    return replace(
        kernel,
        params=_params(b"".join(info.whole_records(key, _PARAM_RECORD.size) for key in (_PARAM, _LARGE_PARAM))),
        param_base=bank[1] if bank else None,
        barriers=barriers[0] if barriers else text.flags >> 20 & 0x1F,  # 12.0 has them in the section's flags
        launch_bound=math.prod(bound) if bound else None,
        required_block=info.first(_REQUIRED_THREADS, _TRIPLE),
        cluster=info.first(_CLUSTER, _TRIPLE),
    )


@lru_cache(maxsize=4096)  # thousands of a library's kernels share one layout
def _params(records: bytes) -> tuple[Param, ...]:
    rows = sorted(
        (order, offset, word >> 18 if attribute == _PARAM else word & 0xFFFF)
        for attribute, order, offset, word in _PARAM_RECORD.iter_unpack(records)
    )
    return tuple(Param(offset, size) for _, offset, size in rows)
