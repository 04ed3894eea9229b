"""The parser for nvcc's flags, wherever they come from.

    -O3 -std c++17 --maxrregcount=32 -DN=4,B -Iinclude -Xcompiler -Wall,-fPIC k.cu

Flags are passed around as words. `parse_flags` reads back any flag from `make_flag` unchanged, whatever its value.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from inspector.errors import InputError
from inspector.formats.nvcc import values
from inspector.formats.nvcc.table import DEFINE, HOST_OPTIONS, OPTIONS, PRE_INCLUDE, UNKNOWN, Option, Value
from inspector.model.record import Record

_SPLIT: dict[Value, Callable[[str], list[str]]] = {
    Value.WORD: lambda value: [value],
    Value.ARCH: lambda value: [values.plain_arch(value)],
    Value.MACROS: values.split_macros,
    Value.PATHS: values.split_paths,
    Value.PASSED: values.split_passed,
}
_HOST_PATH = re.compile(r"(?P<name>-isystem|-include(?!-)|-[IDU])(?P<value>.*)", re.S)


class Flag(Record):
    """One option with its value. An UNKNOWN flag is a single word: a file, or a switch that is not in the table."""

    option: Option
    words: tuple[str, ...]  # as written
    value: str = ""

    def __str__(self) -> str:
        return " ".join(self.words)

    @property
    def items(self) -> list[str]:
        return _SPLIT[self.option.value](self.value) if self.value else []

    @property
    def is_operand(self) -> bool:
        return not self.words[0].startswith("-")

    @property
    def lacks_value(self) -> bool:
        return self.option.value is not Value.NONE and not any(self.items)

    @property
    def names_arch(self) -> bool:
        return self.option.value is Value.ARCH

    @property
    def is_allowed_in_document(self) -> bool:
        return self._matches(self.option.document)

    @property
    def is_allowed_in_database(self) -> bool:
        return self._matches("|".join(filter(None, (self.option.document, self.option.database))))

    def _matches(self, pattern: str | None) -> bool:
        return bool(pattern and not self.lacks_value and all(re.fullmatch(pattern, item) for item in self.items))

    def paths(self, folder: Path) -> list[str]:
        """Splits the value into paths. An existing path is never split, even if it contains a comma."""
        return [self.value] if self.value and _exists(folder / self.value) else self.items

    def itemised(self, folder: Path) -> list["Flag"]:
        """Returns one flag for each item of the value, with paths resolved against `folder`."""
        if self.option.value is Value.NONE or self.lacks_value:
            return [self]
        if self.option.value is Value.WORD:
            return [Flag(self.option, ("=".join(self.words),), self.value)]
        if self.option.value is not Value.PATHS:
            return [make_flag(self.option, item) for item in self.items]
        return [
            make_flag(self.option, path if is_searched_for(self.option, folder / path) else str(folder / path))
            for path in self.paths(folder)
        ]


def is_searched_for(option: Option, path: Path) -> bool:
    """Whether it names a header that is to be found on the include path."""
    return option is PRE_INCLUDE and not _exists(path)


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 - a long list is too long for a name, and Path.exists raises then


def make_flag(option: Option, item: str) -> Flag:
    if option.value is Value.PASSED:
        value = values.write_passed(item)
        return Flag(option, (f"{option.name}={value}",), value)
    write = {Value.MACROS: values.write_macro, Value.PATHS: values.write_path}.get(option.value, str)
    value = write(item)
    is_attached = value and option.attached and option.value is not Value.WORD
    return Flag(option, (option.name + value,) if is_attached else (option.name, value), value)


def parse_flags(words: Iterable[str]) -> Iterator[Flag]:
    remaining = map(_checked, words)
    for word in remaining:
        name, equals, value = word.partition("=")
        option = OPTIONS.get(name)
        if option is None:
            option = OPTIONS.get(word[:2], UNKNOWN)
            is_attached = option.attached and re.fullmatch(option.attached, word[2:], re.S)
            yield Flag(option, (word,), word[2:]) if is_attached else Flag(UNKNOWN, (word,))
        elif option.value is Value.NONE:
            yield Flag(UNKNOWN if equals else option, (word,))
        elif equals or (following := next(remaining, None)) is None:
            yield Flag(option, (word,), value)
        else:
            yield Flag(option, (word, following), following)


def _checked(word: str) -> str:
    if "\0" in word:
        raise InputError(f"The flag {word!r} contains a NUL character.")
    return word


def words_of(flags: Iterable[Flag]) -> tuple[str, ...]:
    return tuple(word for flag in flags for word in flag.words)


def from_own_options(words: Iterable[str]) -> tuple[str, ...]:
    """Rewrites cuinspect's `-D` options, which treat commas and backslashes differently, in nvcc's syntax."""
    flags: list[Flag] = []
    for flag in parse_flags(words):
        is_read_otherwise = flag.option is DEFINE and (macros := values.split_own_macros(flag.value)) != flag.items
        flags += [make_flag(DEFINE, macro) for macro in macros] if is_read_otherwise else [flag]
    return words_of(flags)


def from_folder(words: Iterable[str], folder: Path) -> tuple[str, ...]:
    """Resolves the paths in the flags against `folder`."""
    flags = parse_flags(words)
    return words_of(
        each for flag in flags for each in (flag.itemised(folder) if flag.option.value is Value.PATHS else [flag])
    )


def with_host_paths_lifted(flags: Iterable[Flag]) -> list[Flag]:
    """Turns the include paths and macros among the host compiler's flags into nvcc's own, which mean the same.

    They come first, as they do in the commands that nvcc runs.
    """
    lifted: list[Flag] = []
    others: list[Flag] = []
    waiting: Option | None = None  # its value is the host compiler's next word
    for flag in flags:
        is_forwarded = flag.option is UNKNOWN and _HOST_PATH.fullmatch(flag.words[0])
        words = flag.items if flag.option is HOST_OPTIONS else flag.words if is_forwarded else ()
        kept = []
        for word in words:
            if waiting:
                lifted.append(make_flag(waiting, word))
                waiting = None
            elif not (match := _HOST_PATH.fullmatch(word)):
                kept.append(word)
            elif match["value"]:
                lifted.append(make_flag(OPTIONS[match["name"]], match["value"]))
            else:
                waiting = OPTIONS[match["name"]]
        others += [flag] if len(kept) == len(words) else [make_flag(HOST_OPTIONS, word) for word in kept]
    if waiting:
        raise InputError(f"`{waiting.name}` needs a value.")
    return [*lifted, *others]


def iter_named(words: Iterable[str], name: str) -> Iterator[Flag]:
    """The flags of one option, in whichever spelling."""
    return (flag for flag in parse_flags(words) if flag.option is OPTIONS[name])


def names_arch(words: Iterable[str]) -> bool:
    return any(flag.names_arch for flag in parse_flags(words))


def without_archs(words: Iterable[str]) -> tuple[str, ...]:
    return words_of(flag for flag in parse_flags(words) if not flag.names_arch)


def require_allowed_in_document(words: Sequence[str]) -> None:
    for flag in parse_flags(words):
        if not flag.is_allowed_in_document:
            raise InputError(
                f"`{flag}` is not allowed in a source file or a document. "
                "If you trust it, put it on the command line after `--`."
            )
