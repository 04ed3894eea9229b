"""The chapter's own `nvcc ...` lines, and the listing that each belongs to.

$ nvcc -arch=sm_80 -O3 hello.cu -o hello && ./hello
"""

import re
import shlex
from collections.abc import Iterator

from msgspec.structs import replace

from inspector.formats.nvcc.flags import parse_flags, words_of
from inspector.model.record import Record
from inspector.teach.read.classify import FILE_NAME, NVCC
from inspector.teach.read.document import Document, Snippet
from inspector.teach.read.tokens import first_line

_COMMAND = re.compile(rf"^{NVCC}((?:.*\\\n)*.*)", re.M)
_IN_COMMENT = re.compile(r"^[ \t]*(?://|/?\*).*?\bnvcc[ \t]+((?:-|\S+\.cu\b).*?)(?:\*/)?$", re.M)
_END = re.compile(r"\s(?:&&|\|\|?|\d?>|#|&\s*$)|;(?:\s|$)")
_MAIN = re.compile(r"\bmain\s*\(")
_MAX_EXCERPTS_BETWEEN = 3
_NOT_A_PLAIN_LINK = re.compile(r"--?(?:c|d[cw]|E|M+|compile|device-c|ptx|cubin|fatbin|cuda|shared|l(?!ineinfo).*)")


class NvccLine(Record):
    line: int
    source: str | None
    flags: tuple[str, ...]
    refused: tuple[str, ...]
    links_alone: bool = False  # it links this one source, with no library


def commands_by_listing(document: Document) -> dict[Snippet, NvccLine]:
    found: dict[Snippet, NvccLine] = {}
    for listing in document.listings:
        if listing.flags:
            found[listing] = _read(listing.flags, listing.line)
        elif comment := _IN_COMMENT.search(listing.text):
            found[listing] = _read(comment[1], listing.line_at(comment.start()))
    # In order of reliability: a command below the listing that it names, any other command, a mention in a sentence.
    displayed = sorted(_iter_displayed(document), key=lambda command: not _names_the_listing_above(command, document))
    commands = [command for command in (*displayed, *_iter_mentioned(document)) if command.source or command.flags]
    owners = {}
    for command in commands:
        if owner := _owner(command, document, found):
            owners[command] = owner
            found.setdefault(owner, command)
    # A command that is nearer to the next listing than to its own also applies to that listing.
    for command in sorted(commands, key=lambda command: -command.line):
        below = next((listing for listing in document.listings if listing.line > command.line), None)
        owner = owners.get(command)
        is_nearer = owner is None or (
            below and _headings(document, below, command) < _headings(document, owner, command)
        )
        if below and is_nearer and not (below.name and command.source):
            found.setdefault(below, replace(command, source=None, links_alone=False))
    return found


def _names_the_listing_above(command: NvccLine, document: Document) -> bool:
    above = document.listing_above(command.line)
    return bool(above and command.source and above == document.listing_named(command.source, command.line))


def _iter_displayed(document: Document) -> Iterator[NvccLine]:
    for snippet in document.snippets:
        if snippet.kind != "listing":
            for match in _COMMAND.finditer(snippet.text):
                yield _read(match[1], snippet.line_at(match.start()))


def _iter_mentioned(document: Document) -> Iterator[NvccLine]:
    for token in document.tokens:
        for child in token.children or ():
            if child.type == "code_inline" and (match := _COMMAND.match(child.content)):
                command = _read(match[1], first_line(token))
                if (command.source or "-arch" in child.content) and not document.marker_around(token):
                    yield command


def _owner(command: NvccLine, document: Document, taken: dict[Snippet, NvccLine]) -> Snippet | None:
    """The listing that a command compiles: the one that it names, or else an unnamed one next to it."""
    above = document.listing_above(command.line)
    below = next((listing for listing in document.listings if listing.line > command.line), None)
    named = document.listing_named(command.source, command.line) if command.source else None
    if named and (named in (above, below) or named not in taken):
        return named
    recent = [listing for listing in document.listings if listing.line < command.line][-_MAX_EXCERPTS_BETWEEN - 1 :]
    program = next((listing for listing in reversed(recent) if _MAIN.search(listing.text)), None)
    is_next_one = below and _MAIN.search(below.text) and not _headings(document, below, command)
    if command.links_alone and program and program not in (above, *taken) and not (program.name or is_next_one):
        return program  # the listings in between are excerpts
    for listing in filter(None, (above, below)):
        # A heading such as "Compiling" may follow a listing.
        is_beside = _headings(document, listing, command) <= (1 if listing is above else 0)
        if is_beside and listing not in taken and not (listing.name and command.source):
            return listing
    return None


def _headings(document: Document, listing: Snippet, command: NvccLine) -> int:
    """The number of headings between a listing and a command."""
    low, high = sorted((listing.line, command.line))
    return sum(low < line < high for line in document.heading_lines)


def _read(arguments: str, line: int) -> NvccLine:
    text = _END.split(arguments.replace("\\\n", " "), maxsplit=1)[0]
    try:
        words = shlex.split(text)
    except ValueError:
        return NvccLine(line, None, (), (text,))
    flags = [flag for flag in parse_flags(words) if not flag.option.is_dropped]
    files = (str(flag).removeprefix("./") for flag in flags if flag.is_operand)
    sources = (name for name in files if re.fullmatch(FILE_NAME, name))
    return NvccLine(
        line,
        source=min(sources, key=lambda name: not name.endswith(".cu"), default=None),
        flags=words_of(flag for flag in flags if flag.is_allowed_in_document),
        refused=tuple(str(flag) for flag in flags if not (flag.is_allowed_in_document or flag.is_operand)),
        links_alone=sum(flag.is_operand for flag in flags) == 1 and not any(map(_NOT_A_PLAIN_LINK.fullmatch, words)),
    )
