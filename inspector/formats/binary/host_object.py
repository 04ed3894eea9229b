"""The symbols and relocations of the object that the host compiler made.

T _Z3addff
U __cudaLaunchKernel
"""

import io
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from elftools.common.exceptions import DWARFError, ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import SymbolTableSection

from inspector.errors import FormatError

_LAUNCH = re.compile(r"cudaLaunchKernel(?:_ptsz)?")
_POP = "__cudaPopCallConfiguration"


class HostObject:
    def __init__(self, data: bytes) -> None:
        with reading_elf("the host object"):
            self._elf = ELFFile(io.BytesIO(data))
            table = next((each for each in self._elf.iter_sections() if isinstance(each, SymbolTableSection)), None)
            self._symbols = list(table.iter_symbols()) if table else []
        self._functions = [
            s for s in self._symbols if s["st_info"]["type"] == "STT_FUNC" and s["st_shndx"] != "SHN_UNDEF"
        ]
        self.imports = frozenset(symbol.name for symbol in self._symbols[1:] if symbol["st_shndx"] == "SHN_UNDEF")

    @property
    def functions(self) -> list[str]:
        """The functions that the object defines."""
        return [symbol.name for symbol in self._functions]

    @property
    def direct_launchers(self) -> frozenset[str]:
        """The functions that call `cudaLaunchKernel` but, unlike a stub, take no configuration from a `<<<>>>`."""
        launches = set(filter(_LAUNCH.fullmatch, self.imports))
        if not launches:  # as in most objects from CUDA 13 on
            return frozenset()
        with reading_elf("the host object"):
            users = self._users_of({*launches, _POP})
        return frozenset(set().union(*(users[name] for name in launches)) - users[_POP])

    def _users_of(self, imports: set[str]) -> defaultdict[str, set[str]]:
        """For each of these symbols, the functions whose code has a relocation against it."""
        wanted = {index: symbol.name for index, symbol in enumerate(self._symbols) if symbol.name in imports}
        functions: defaultdict[int, defaultdict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
        for symbol in self._functions:
            functions[symbol["st_shndx"]][symbol["st_value"]].append(symbol.name)
        users: defaultdict[str, set[str]] = defaultdict(set)
        for section in self._elf.iter_sections():
            if isinstance(section, RelocationSection) and (by_start := functions.get(section["sh_info"])):
                starts = sorted(by_start)
                for relocation in section.iter_relocations():
                    if name := wanted.get(relocation["r_info_sym"]):
                        users[name].update(by_start[starts[bisect_right(starts, relocation["r_offset"]) - 1]])
        return users


@contextmanager
def reading_elf(artifact: str) -> Iterator[None]:
    """Converts pyelftools' exceptions to FormatError."""
    try:
        yield
    except (ELFError, DWARFError) as error:
        raise FormatError(artifact, str(error), "an ELF object") from error
