"""The functions in a host compiler's assembly.

    .type   _Z5twicef, @function
_Z5twicef:
    .loc 1 3 42
    addss   %xmm0, %xmm0
"""

import re
from collections.abc import Callable, Iterator

from inspector.formats.nvcc.preprocessed import unescape_path
from inspector.model.probes import AssemblyRow, HostFunction
from inspector.model.source import Location

_QUOTED = r'"((?:[^"\\]|\\.)*)"'
_FILE = re.compile(rf"^\s*\.file\s+(\d+)\s+(?:{_QUOTED}\s+)?{_QUOTED}", re.M)
_FUNCTION = re.compile(r"^\s*\.type\s+([\w.$]+),\s*[@%]function", re.M)
_STRING = re.compile(rf"^(\.L[\w.]+):.*\n\s*\.(?:string|asciz)\s+{_QUOTED}", re.M)
_POSITION = re.compile(r"^\s*\.loc\s+(\d+)", re.M)
_IDENT = re.compile(rf"^\s*\.ident\s+{_QUOTED}", re.M)
_LOCAL_LABEL = re.compile(r"\.L[\w.]+")
_COMMENT = re.compile(r"(?:^|\s+)(?:#(?:\s|APP|NO_APP|$)|//).*")


def compiler_of(assembly: str) -> str:
    return match[1] if (match := _IDENT.search(assembly)) else ""


def iter_host_functions(assembly: str, file_name: Callable[[str], str]) -> Iterator[HostFunction]:
    """Yields functions with their instructions and referenced labels. `f.cold` counts as a function."""
    files = {index: file_name(unescape_path(name)) for index, _, name in _FILE.findall(assembly)}
    strings = dict(_STRING.findall(assembly))
    homes: dict[str, str] = {}
    starts = list(_FUNCTION.finditer(assembly))
    for start, end in zip(starts, [*(each.start() for each in starts[1:]), len(assembly)], strict=False):
        body = assembly[start.end() : end]
        rows = list(_iter_rows(body, files, strings))
        first = _POSITION.search(body)
        home = homes.setdefault(start[1].partition(".")[0], files.get(first[1], "") if first else "")
        named = {label for row in rows if not row.text.endswith(":") for label in _LOCAL_LABEL.findall(row.text)}
        kept = (row for row in rows if not row.text.endswith(":") or row.text[:-1] in named or _is_case(row.text))
        yield HostFunction(start[1], home, tuple(kept))


def _iter_rows(body: str, files: dict[str, str], strings: dict[str, str]) -> Iterator[AssemblyRow]:
    at = None
    for line in body.split("\n"):
        first, *rest = _COMMENT.sub("", line).split(maxsplit=1) or [""]
        if first in (".cfi_endproc", ".size"):
            return
        if first == ".loc":
            file, number = rest[0].split()[:2]
            at = Location(files[file], int(number)) if file in files and int(number) else None
        elif first.endswith(":"):
            yield AssemblyRow(first)
        elif first and not first.startswith("."):
            string = next((strings[label] for label in _LOCAL_LABEL.findall(line) if label in strings), None)
            yield AssemblyRow(f"{first:<7} {rest[0]}" if rest else first, at, string)


def _is_case(label: str) -> bool:
    """Whether this is one of gcc's numbered labels, which may be referenced only from a jump table."""
    return label[2:-1].isdigit()
