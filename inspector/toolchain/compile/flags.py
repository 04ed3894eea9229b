"""Prepares the user's flags so that they are safe to pass to nvcc.

nvcc pastes its arguments into shell commands and splits them at commas. So free text (macros, paths)
goes to it as placeholders, which are filled in once its plan has been split into argument lists.
"""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from inspector.errors import InputError
from inspector.formats.nvcc.flags import Flag, make_flag, parse_flags, with_host_paths_lifted, words_of
from inspector.formats.nvcc.table import GENERATE_CODE, HOST_COMPILER, HOST_OPTIONS, THREADS, Value
from inspector.formats.nvcc.values import write_passed
from inspector.model.capture import Note, Request
from inspector.model.record import Record
from inspector.toolchain.compile.search_path import SearchPath

ENVIRONMENT_FLAGS = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")
SHELL_SYNTAX = re.compile(r"""[$`;&|<>()\\\n'"]""")
_ALREADY_GIVEN = ("-c", "-keep", "-save-temps")
_LTO = ("-dlto", "-lto")
_FREE_TEXT = (Value.MACROS, Value.PATHS)


class Flags(Record):
    for_nvcc: tuple[str, ...]
    shown: tuple[str, ...]  # as one would type them in the source's folder
    placeholders: dict[str, str]  # a whole word of nvcc's plan -> the word that is run
    paths: tuple[str, ...]  # that the preprocessor is given, from the source's folder
    notes: tuple[Note, ...]
    environment: dict[str, str]  # the variables that nvcc gets with another value

    @property
    def for_link(self) -> tuple[str, ...]:
        """The flags for linking objects, without the placeholders for macros and paths."""
        flags = (flag for flag in parse_flags(self.for_nvcc) if flag.option.value not in _FREE_TEXT)
        replaced = {"-dc": ("-rdc=true",), "-x": ()}
        return tuple(word for flag in flags for word in replaced.get(flag.option.name, flag.words))


def prepare_flags(request: Request) -> Flags:
    for_nvcc: list[str] = []
    shown: list[str] = []
    placeholders: dict[str, str] = {}
    paths: list[str] = []
    search_path = SearchPath(request)
    for flag in _iter_requested(request):
        name = flag.option.name
        if flag.option.changes_job:
            raise InputError(
                f"Leave out `{flag.words[0]}`: cuinspect sets nvcc's compilation phase and output files itself."
            )
        if flag.lacks_value:
            raise InputError(f"`{flag.words[0]}` needs a value.")
        if flag.option.value in _FREE_TEXT:
            is_macros = flag.option.value is Value.MACROS
            texts = _macros(flag) if is_macros else _paths(flag, search_path)
            for text in texts:
                placeholder = f"CUINSPECT%{len(for_nvcc)}"  # no flag from a file, and no file of ours, has a %
                placeholders |= {placeholder: text, name + placeholder: name + text}
                for_nvcc += [name, placeholder]
            shown += words_of(make_flag(flag.option, text) for text in texts)
            paths += [] if is_macros else texts
        elif name not in _ALREADY_GIVEN:
            words = _plain_words(flag, search_path)
            shown += words
            if flag.option is not THREADS:  # cuinspect runs the steps itself, and nvcc would redirect their output
                for_nvcc += words
    notes = tuple(
        Note(f"The flags include those of {name}" + (", except for its architectures." if request.archs else "."))
        for name in ENVIRONMENT_FLAGS
        if os.environ.get(name, "").strip()
    )
    return Flags(tuple(for_nvcc), tuple(shown), placeholders, tuple(paths), notes, search_path.environment())


def as_operand(path: str) -> str:
    """Spells a path so that gcc cannot take it for a flag, a response file (@) or a sysroot path (=, $)."""
    return f"./{path}" if path.startswith(("-", "@", "=", "$")) else path


def _iter_requested(request: Request) -> Iterator[Flag]:
    before, after = (_environment_flags(name, request) for name in ENVIRONMENT_FLAGS)
    flags = with_host_paths_lifted((*before, *parse_flags(request.flags), *after))
    is_lto = bool(request.archs) and any(flag.option.name in _LTO for flag in flags)
    if is_lto:  # beside -gencode, nvcc takes only this spelling
        flags = [flag for flag in flags if flag.option.name not in _LTO]
        yield from parse_flags(["-rdc=true"])
    yield from flags
    for arch in request.archs:
        code = f"lto_{arch.number}{arch.suffix}" if is_lto else arch
        yield make_flag(GENERATE_CODE, f"arch={arch.virtual_name},code=[{code},{arch.virtual_name}]")


def _environment_flags(variable: str, request: Request) -> list[Flag]:
    try:
        words = shlex.split(os.environ.get(variable, ""))
    except ValueError as error:
        raise InputError(f"Cannot read {variable}: {error}.") from error
    return [flag for flag in parse_flags(words) if not (request.archs and flag.names_arch)]


def _macros(flag: Flag) -> list[str]:
    for macro in flag.items:
        if not re.match(r"[\w$]", macro):  # gcc would read `@file` for more flags
            raise InputError(f"Refused {str(flag)!r}: {macro!r} does not start with a macro's name.")
    return flag.items


def _paths(flag: Flag, search_path: SearchPath) -> list[str]:
    return [as_operand(search_path.relative(flag.option.name, path)) for path in flag.paths(Path())]


def _plain_words(flag: Flag, search_path: SearchPath) -> tuple[str, ...]:
    """Returns the words of a flag that nvcc sees directly, after rejecting shell syntax."""
    option, items = flag.option, flag.items
    if option is HOST_COMPILER and os.sep in flag.value:
        items = [str(Path(flag.value).absolute())]
    if option is HOST_OPTIONS:
        items = list(search_path.iter_host_words(items))
    if unsafe := SHELL_SYNTAX.search(" ".join(items or flag.words)):
        raise InputError(f"Refused {str(flag)!r}: nvcc would pass its {unsafe[0]!r} to a shell.")
    if option.value is Value.PASSED:
        return option.name, ",".join(map(write_passed, items))
    return (option.name, *items) if flag.names_arch or option in (HOST_COMPILER, THREADS) else flag.words
