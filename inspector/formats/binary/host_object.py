"""The symbols and relocations of the object that the host compiler made.

T _Z3addff
U __cudaLaunchKernel
"""

import io
import re
from bisect import bisect_right
from collections import defaultdict

from inspector.errors import FormatError
from inspector.formats.binary.elf import FUNCTION, Elf

_LAUNCH = re.compile(r"cudaLaunchKernel(?:_ptsz)?")
_POP = "__cudaPopCallConfiguration"


def read_host_symbols(data: bytes) -> tuple[list[str], frozenset[str]]:
    """The functions that it defines, and everything that it imports."""
    symbols = list(Elf(data, "the host object").iter_symbols())
    functions = [symbol.name for symbol in symbols if symbol.section and symbol.type == FUNCTION]
    return functions, frozenset(symbol.name for symbol in symbols if not symbol.section)


def read_direct_launchers(data: bytes) -> frozenset[str]:
    """The functions that call `cudaLaunchKernel` but, unlike a stub, take no configuration from a `<<<>>>`."""
    launches = set(filter(_LAUNCH.fullmatch, read_host_symbols(data)[1]))
    if not launches:  # as in most objects from CUDA 13 on
        return frozenset()
    users = _users_of({*launches, _POP}, data)
    return frozenset(set().union(*(users[name] for name in launches)) - users[_POP])


def _users_of(imports: set[str], data: bytes) -> defaultdict[str, set[str]]:
    """For each of these symbols, the functions whose code has a relocation against it."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile
    from elftools.elf.relocation import RelocationSection
    from elftools.elf.sections import SymbolTableSection

    users: defaultdict[str, set[str]] = defaultdict(set)
    try:
        sections = list(ELFFile(io.BytesIO(data)).iter_sections())
        symbols = [s for table in sections if isinstance(table, SymbolTableSection) for s in table.iter_symbols()]
        wanted = {index: symbol.name for index, symbol in enumerate(symbols) if symbol.name in imports}
        functions: defaultdict[int, defaultdict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
        for symbol in symbols:
            if symbol["st_info"]["type"] == "STT_FUNC":
                functions[symbol["st_shndx"]][symbol["st_value"]].append(symbol.name)
        for section in sections:
            if isinstance(section, RelocationSection) and (by_start := functions.get(section["sh_info"])):
                starts = sorted(by_start)
                for relocation in section.iter_relocations():
                    if name := wanted.get(relocation["r_info_sym"]):
                        users[name].update(by_start[starts[bisect_right(starts, relocation["r_offset"]) - 1]])
    except ELFError as error:
        raise FormatError("the host object", str(error), "an ELF object") from error
    return users
