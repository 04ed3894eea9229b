"""A built file -> Inspection."""

from pathlib import Path

from inspector.analysis.binary.built_file import analyse_binary
from inspector.analysis.binary.locate import Survey
from inspector.formats.binary.reader import Reader
from inspector.model.capture import Reading
from inspector.model.program import Inspection
from inspector.toolchain.built.binaries import FileBytes
from inspector.toolchain.built.disassembler import disassemble


def inspect_built(path: Path, reading: Reading, toolkit: Path | None, timeout: float) -> Inspection:
    file = FileBytes(path)
    survey = Survey(Reader(file, path.name), lambda member: FileBytes(path.parent / member), reading.everywhere)
    return analyse_binary(path.name, len(file), survey, reading, lambda cubins: disassemble(cubins, toolkit, timeout))
