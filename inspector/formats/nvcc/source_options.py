"""Parses the options in a source file's `// cuinspect:` comment.

// cuinspect: -a sm_80 --expect-error -- --extended-lambda

The file may be untrusted, so flags that name a program or an output path are rejected.
"""

import re
import shlex
from collections.abc import Iterable
from itertools import takewhile

from inspector.errors import InputError
from inspector.formats import assumptions as assuming
from inspector.formats.comments import iter_comments
from inspector.formats.nvcc.flags import from_own_options, require_allowed_in_document
from inspector.model.assumptions import NO_ASSUMPTIONS, Assumptions
from inspector.model.record import Record

_OWN_ARCH = re.compile(r"(?:--?arch|-a)(?:=|$|(?=\w*\d))(.*)")  # not nvcc's -allow-... or -arbin
_COMMENT = re.compile(r"^[ \t]*(?P<slashes>//)[ \t]*cuinspect:(?P<options>.*)$", re.M)


class FileOptions(Record):
    archs: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    expect_error: bool = False
    assumptions: Assumptions = NO_ASSUMPTIONS


def parse_file_options(source: str, name: str) -> FileOptions:
    archs: list[str] = []
    flags: list[str] = []
    expect_error, assumptions = False, NO_ASSUMPTIONS
    if not _COMMENT.search(source):
        return FileOptions()
    starts = {comment.start() for comment in iter_comments(source)}  # not the same text in a raw string or a /* */
    for comment in (found for found in _COMMENT.finditer(source) if found.start("slashes") in starts):
        try:
            options = _parse_comment(comment["options"])
        except InputError as error:
            raise InputError(f"{name}:{source.count(chr(10), 0, comment.start()) + 1}: {error}") from error
        archs += options.archs
        flags += options.flags
        expect_error |= options.expect_error
        assumptions = assumptions.overruled_by(options.assumptions)
    return FileOptions(tuple(archs), tuple(flags), expect_error, assumptions)


def _parse_comment(text: str) -> FileOptions:
    try:
        words = iter(shlex.split(text))
    except ValueError as error:
        raise InputError(f"cannot read the cuinspect comment: {error}") from error
    archs: list[str] = []
    own: list[str] = []
    after_dashes: list[str] = []
    expect_error, assumptions, part = False, NO_ASSUMPTIONS, own
    for word in words:
        option, equals, value = word.partition("=")
        if word == "--expect-error":
            expect_error = True
        elif option in assuming.OPTIONS and part is own:  # nvcc has a --shared too
            assumptions = assumptions.overruled_by(assuming.parse_option(option, value if equals else next(words, "")))
        elif arch := _OWN_ARCH.fullmatch(word):
            archs.append(arch[1] or next(words, ""))
        elif word == "--":
            part = after_dashes
        else:
            part.append(word)
    flags = (*from_own_options(own), *after_dashes)
    require_allowed_in_document(flags)
    return FileOptions(tuple(archs), flags, expect_error, assumptions)


def parse_lesson(lines: Iterable[str]) -> tuple[str, str]:
    """The comment that opens a file: its first line as a title, and the rest."""
    comment = takewhile(lambda line: line.startswith("//"), lines)
    title, *rest = [line.lstrip("/ ") for line in comment if not _COMMENT.match(line)] or [""]
    return ("", "") if re.search(r"(?i)copyright|licen[sc]e", title) else (title, " ".join(rest).strip())
