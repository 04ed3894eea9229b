"""Text with line markers: the preprocessor's output, and the front end's.

# 21 "hello.cu" 2
int main() {
# 24
"""

import posixpath
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache

from inspector.model.record import Record
from inspector.model.source import Location

# The working directory as the compilers are told it, so that no real path gets into their output.
BUILD_DIRECTORY = "/proc/self/cwd"

_MARKER = re.compile(r'#(?:line)? (\d{1,9})(?: "((?:[^"\\]|\\.)*)"([ \d]*))?\s*$')
# It starts with a literal and not with ^, which makes the search of megabytes several times faster.
_FILE_MARKER = re.compile(r'#(?<![^\n]#)(?:line)? \d+ "(.*)"([ \d]*+)$', re.M)
_ESCAPE = re.compile(rb"\\(?:([0-3][0-7]{2})|(.))")


class Row(Record):
    at: Location
    text: str


def unescape_path(quoted: str) -> str:
    return unescape_bytes(quoted.encode(errors="replace")).decode(errors="replace")


def unescape_bytes(quoted: bytes) -> bytes:
    return _ESCAPE.sub(lambda escape: escape[2] or bytes([int(escape[1], 8)]), quoted)


@lru_cache(maxsize=4096)
def normalise_path(path: str) -> str:
    return posixpath.normpath(path.removeprefix(BUILD_DIRECTORY + "/"))


def included_files(text: str) -> dict[str, bool]:
    """Each file that the text came from, as the markers spell it, and whether it is a system header."""
    found: dict[str, bool] = {}
    for quoted, flags in dict.fromkeys(_FILE_MARKER.findall(text)):
        if not quoted.startswith("<"):
            found.setdefault(unescape_path(quoted), "3" in flags)
    return found


def keep_regions(text: str, wanted: Callable[[str], bool]) -> str:
    """Keeps only the text that came from wanted files, dropping megabytes of headers."""
    markers = list(_FILE_MARKER.finditer(text))
    spellings = {marker[1] for marker in markers}
    kept = {quoted for quoted in spellings if wanted(normalise_path(unescape_path(quoted)))}
    ends = [*(marker.start() for marker in markers[1:]), len(text)]
    return "".join(text[marker.start() : end] for marker, end in zip(markers, ends, strict=False) if marker[1] in kept)


def iter_rows(text: str, *, reprinted: bool = False) -> Iterator[Row]:
    """Every row but the markers, with the source line that it stands for.

    In text that the front end has `reprinted`, every source line has a marker, and other rows are its own.
    """
    file, line = "", 1
    for row in text.split("\n"):
        if row[:1] == "#" and (marker := _MARKER.match(row)):
            line = int(marker[1])
            if marker[2] is not None:
                file = normalise_path(unescape_path(marker[2]))
        else:
            yield Row(Location(file, line), row)
            if not reprinted:
                line += 1


def locator(text: str) -> Callable[[int], Location]:
    """Returns a function from an offset in the preprocessor's output to the source line that it stands for."""
    markers = list(_FILE_MARKER.finditer(text))
    starts = [marker.start() for marker in markers]
    breaks = [found.start() for found in re.finditer("\n", text)]

    def locate(offset: int) -> Location:
        marker = markers[max(0, bisect_right(starts, offset) - 1)]
        rows = bisect_left(breaks, offset) - bisect_right(breaks, marker.end())
        return Location(normalise_path(unescape_path(marker[1])), int(marker[0].split()[1]) + rows)

    return locate


def code_rows(text: str) -> list[Row]:
    """Rows with code. The pieces that a system macro cuts a line into are joined again."""
    rows: list[Row] = []
    for row in iter_rows(text):
        code = row.text.strip()
        if not code or code.startswith("#"):
            continue
        if rows and rows[-1].at == row.at:
            rows[-1] = Row(row.at, f"{rows[-1].text} {code}")
        else:
            rows.append(Row(row.at, row.text.rstrip()))
    return rows


def host_rows(text: str) -> dict[Location, str]:
    """What the host compiler sees of each line of `.cudafe1.cpp`: all that is not under `#if 0`."""
    seen: dict[Location, str] = {}
    hidden = 0
    for row in iter_rows(text, reprinted=True):
        code = row.text.strip()
        if code.startswith("#if"):
            hidden += 1
        elif code.startswith("#endif"):
            hidden = max(0, hidden - 1)
        elif code and not hidden and not code.startswith("#"):
            seen[row.at] = f"{seen.get(row.at, '')} {code}".lstrip()
    return seen


def iter_includes(source: str) -> Iterator[tuple[str, bool]]:
    """What each `#include` of a source names, and whether it does so in quotes."""
    for found in re.finditer(r'(?m)^[ \t]*#[ \t]*include[ \t]*(["<])([^">\n]+)', source):
        yield found[2], found[1] == '"'
