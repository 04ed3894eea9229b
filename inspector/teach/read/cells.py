"""CUDA inside Python code: notebook cells with a magic, and strings that Python hands to nvcc.

%%writefile -a add.cu        %%cuda --compiler-args "-arch=sm_80"        source = r'''__global__ ...'''
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import PurePath

from markdown_it.token import Token

from inspector.teach.read.includes import Origin
from inspector.teach.read.markdown import fence_language
from inspector.teach.read.tokens import first_row, verbatim

_PYTHON = ("python", "py", "python3", "ipython", "ipython3")
_MAGIC = re.compile(
    r"\s*%%(?:(?:write)?file\s+(?:-+\w+\s+)*(?P<file>\S+)|(?P<cuda>cu(?:da\w*|inspect)?|nvcc|gpu)\b)(?P<rest>.*)\n"
)
_APPENDS = re.compile(r"\s(?:-a|--append)\b")
_NAME = re.compile(r"""(?<!\S)(?:-n|--name)[ =]+["']?([^\s"']+)""")
_COMPILER_ARGS = re.compile(r"""(?<!\S)(?:-c|--compiler-args)[ =]+(["'])(.*?)\1""")
_STRING = re.compile(r"""(?P<prefix>\w*(?:\(\s*\w*)?)(?P<quote>'''|\"\"\")\\?\n?(?P<text>(?s:.*?))\s*(?P=quote)""")
_FORMATTED_BEFORE = re.compile(r"Template\(\s*\w*|(?:.*\(\s*)?[rR]?[fF][rR]?", re.S)
_FORMATTED_AFTER = re.compile(r"\s*(?:%|\.format\b)")
_CUDA = re.compile(r"__global__|__device__|<<<|#include")


def with_cuda_cells(tokens: Sequence[Token]) -> list[Token]:
    """Splits the CUDA out of each code block that is a cell magic or Python."""
    result = []
    for token in tokens:
        parts = list(_iter_parts(token)) if token.type in ("fence", "code_block") else []
        for part in parts:
            part.meta = {**token.meta, "origin": None, "name": None, "whole": token, **part.meta}
            part.map = token.map if token.meta.get("is_flat") else part.map
        result += parts or [token]
    _join_appended(result)
    return result


def _iter_parts(block: Token) -> Iterator[Token]:
    source, row = block.content.removesuffix("\n"), first_row(block)
    if magic := _MAGIC.match(source):
        yield _magic_cell(magic, source[magic.end() :], row + magic[0].count("\n"))
    elif fence_language(block) in _PYTHON:
        start = 0
        for string in filter(_is_cuda, _STRING.finditer(source)):
            yield verbatim(source[start : string.end("quote")].strip(), "python", row + source.count("\n", 0, start))
            yield verbatim(string["text"], "cuda", row + source.count("\n", 0, string.start("text")))
            start = string.end() - len(string["quote"])
        if start:
            yield verbatim(source[start:], "python", row + source.count("\n", 0, start))


def _is_cuda(string: re.Match[str]) -> bool:
    """A string that Python formats first is only a template for CUDA."""
    is_template = _FORMATTED_BEFORE.fullmatch(string["prefix"]) or _FORMATTED_AFTER.match(string.string, string.end())
    return bool(_CUDA.search(string["text"])) and not is_template


def _magic_cell(magic: re.Match[str], code: str, row: int) -> Token:
    if file := magic["file"]:
        appends = bool(_APPENDS.search(magic[0]))
        return verbatim(code, PurePath(file).suffix[1:] or "text", row, name=file, writes=file, appends=appends)
    name, flags = _NAME.search(magic["rest"]), _COMPILER_ARGS.search(magic["rest"])
    return verbatim(code, "cuda", row, name=name and name[1], flags=flags and flags[2])


def _join_appended(tokens: Sequence[Token]) -> None:
    """Gives the cells that write one file together that file as their origin."""
    writers = sorted((token for token in tokens if "writes" in token.meta), key=lambda token: token.meta["writes"])
    files: list[list[Token]] = []
    for _, cells in groupby(writers, key=lambda token: token.meta["writes"]):
        for index, cell in enumerate(cells):
            if not (index and cell.meta["appends"]):
                files.append([])
            files[-1].append(cell)
    for file in files:
        text, first = "".join(cell.content for cell in file), 1
        for cell in file:
            end = first + cell.content.count("\n")
            cell.meta["origin"] = Origin(text, tuple(range(first, end))) if len(file) > 1 else None
            first = end
