"""The symbols of the object that the host compiler made.

T _Z3addff
U __cudaLaunchKernel
"""

import io

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from inspector.errors import FormatError


def read_host_symbols(data: bytes) -> tuple[list[str], frozenset[str]]:
    """The functions that it defines, and everything that it imports."""
    try:
        table = ELFFile(io.BytesIO(data)).get_section_by_name(".symtab")
        symbols = list(table.iter_symbols()) if isinstance(table, SymbolTableSection) else []
    except (ELFError, OverflowError, ValueError) as error:
        raise FormatError("the host object", "its symbol table", f"an ELF file ({error})") from error
    imports = frozenset(symbol.name for symbol in symbols if symbol["st_shndx"] == "SHN_UNDEF")
    return [s.name for s in symbols if s["st_info"]["type"] == "STT_FUNC" and s.name not in imports], imports
