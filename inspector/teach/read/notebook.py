"""Parses a Jupyter notebook. Its code cells become Python blocks, in which cells.py finds the CUDA.

Line numbers refer to the .ipynb file, in which Jupyter saves each line of a cell on its own line.
"""

import re
from collections.abc import Iterator

import msgspec
from markdown_it.token import Token

from inspector.errors import InputError
from inspector.teach.read.includes import Includer
from inspector.teach.read.markdown import parse_markdown
from inspector.teach.read.tokens import as_quoted, enclosed, inline_token, moved, picture, verbatim

_Lines = str | list[str]
_SOURCE_KEY = re.compile(r'"source"\s*:\s*(?:\[\s*)?')
_LONGEST_OUTPUT = 60  # lines


class _Output(msgspec.Struct):
    text: _Lines = ""
    data: dict[str, object] = {}


class _Cell(msgspec.Struct):
    cell_type: str
    source: _Lines
    outputs: list[_Output] = []


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


def parse_notebook(text: str, includer: Includer) -> list[Token]:
    try:
        cells = msgspec.json.decode(text, type=_Notebook).cells
    except msgspec.DecodeError as error:
        raise InputError(f"{includer.chain[-1]} is not a valid Jupyter notebook: {error}.") from error
    rows = _iter_source_rows(text)
    tokens: list[Token] = []
    row = 0
    for cell in cells:
        row = max(row, next(rows, 0))
        source = re.sub(r"\r\n?", "\n", "".join(cell.source)).rstrip()
        if cell.cell_type == "markdown":
            tokens += moved(parse_markdown(source, includer), row)
        elif cell.cell_type == "code" and source:
            tokens.append(verbatim(source, "python", row))
        row += source.count("\n") + 1
        for output in cell.outputs:
            tokens += _output_tokens(output, row)
    return as_quoted(tokens)


def _iter_source_rows(text: str) -> Iterator[int]:
    row = offset = 0
    for key in _SOURCE_KEY.finditer(text):
        row += text.count("\n", offset, key.end())
        offset = key.end()
        yield row


def _output_tokens(output: _Output, row: int) -> list[Token]:
    if image := _joined(output.data.get("image/png")):
        shown = picture(f"data:image/png;base64,{''.join(image.split())}", "The cell's output")
        return enclosed("paragraph", "p", [inline_token([shown], row)], row)
    lines = re.sub(r"\x1b\[[\d;]*m", "", _joined(output.text or output.data.get("text/plain"))).rstrip().splitlines()
    if len(lines) > _LONGEST_OUTPUT:
        lines[_LONGEST_OUTPUT:] = ["…"]
    return [verbatim("\n".join(lines), "output", row, is_flat=True)] if lines else []


def _joined(lines: object) -> str:
    return "".join(map(str, lines)) if isinstance(lines, list | str) else ""
