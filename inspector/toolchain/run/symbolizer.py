"""Turns a running program's backtraces into source lines, with one long-lived addr2line."""

import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from inspector.errors import ToolkitError
from inspector.formats.nvcc.preprocessed import normalise_path
from inspector.model.source import Location
from inspector.toolchain.compile.aliases import readable
from inspector.toolchain.process import Workspace

_END = b"0x0000000000000000\n"  # the answer to address 0, which ends each query
_LINE = re.compile(r"(.+):(\d+)")


class Symbolizer:
    def __init__(self, queries: IO[bytes], answers: IO[bytes]) -> None:
        self._queries, self._answers = queries, answers

    def locate(self, addresses: Sequence[int]) -> list[Location]:
        """The lines of the addresses, each followed by the lines that it was inlined at."""
        self._queries.write("".join(f"{address:#x}\n" for address in (*filter(None, addresses), 0)).encode())
        self._queries.flush()
        found = []
        while (row := self._answers.readline()) not in (_END, b""):
            if line := _LINE.match(readable(row.decode(errors="replace"))):
                found.append(Location(normalise_path(line[1]), int(line[2])))
        return found


@contextmanager
def symbolizer_for(program: Path, workspace: Workspace) -> Iterator[Symbolizer]:
    if not (addr2line := shutil.which("addr2line")):
        raise ToolkitError("addr2line is not on PATH. Install binutils (on Debian or Ubuntu: apt install binutils).")
    with workspace.start([addr2line, "-a", "-i", "-e", program], stdin=subprocess.PIPE) as process:
        assert process.stdin
        assert process.stdout
        yield Symbolizer(process.stdin, process.stdout)
