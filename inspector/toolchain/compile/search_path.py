"""The header search path, in every way that it can be given: nvcc's flags, the host compiler's and the environment.

The preprocessor runs beside the source, so a relative path is respelled to start there. A request's relocation also
applies to each path. The path as given is then searched last, for headers that only the other tree has.
"""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from os.path import realpath, relpath
from pathlib import Path

from inspector.model.capture import Request

_HOST_OPTION = re.compile(r"(-I|-isystem|-iquote|-idirafter|-include|-imacros)(.*)", re.S)
_FILE_OPTIONS = ("-include", "-imacros")


class SearchPath:
    def __init__(self, request: Request) -> None:
        self._relocation, self._folder = request.relocation, request.path.parent.resolve()
        self._searched_last = (
            [relpath(each, self._folder) for each in self._relocation.also] if self._relocation else []
        )
        self._open_option: str | None = None  # `-Xcompiler -I -Xcompiler DIR` splits an option from its value

    def relative(self, option: str, path: str) -> str:
        """The path from the source's folder, so that `__FILE__` is the same in every checkout."""
        if option in _FILE_OPTIONS and not os.path.exists(path):  # noqa: PTH110 - it may be too long for Path.exists
            return path  # a name to look up on the search path
        given = Path(realpath(path))
        found = self._relocation.apply(given) if self._relocation else given
        if found != given and option not in _FILE_OPTIONS:
            self._searched_last.append(relpath(given, self._folder))
        return relpath(found, self._folder)

    def iter_host_words(self, words: Iterable[str]) -> Iterator[str]:
        """The host compiler's arguments, with the paths of its search options respelled."""
        for word in words:
            option, self._open_option = self._open_option, None
            if option:
                yield self._respelled(option, word)
            elif (found := _HOST_OPTION.fullmatch(word)) and found[2]:
                yield found[1] + self._respelled(found[1], found[2])
            else:
                self._open_option = found[1] if found else None
                yield word

    def environment(self) -> dict[str, str]:
        """The variables that must change. Call it after all flags were respelled."""
        variables = {
            name: shlex.join(self.iter_host_words(shlex.split(value)))
            for name in ("INCLUDES", "SYSTEM_INCLUDES")
            if self._relocation and (value := os.environ.get(name))
        }
        for name, option in (("CPLUS_INCLUDE_PATH", "-isystem"), ("CPATH", "-I")):
            folders = os.environ[name].split(os.pathsep) if os.environ.get(name) else []
            respelled = [self._respelled(option, folder or ".") for folder in folders]
            # A system folder stays one, or it would be searched before the relocated system folders.
            last = [*map(realpath, folders)] if option == "-isystem" and self._relocation else []
            variables[name] = os.pathsep.join([*respelled, *last, *(self._searched_last if option == "-I" else ())])
        return {name: value for name, value in variables.items() if value != os.environ.get(name, "")}

    def _respelled(self, option: str, path: str) -> str:
        """An absolute path stays absolute, as it does for nvcc."""
        relative = self.relative(option, path)
        if not Path(path).is_absolute():
            return relative
        found = os.path.normpath(self._folder / relative)
        return path if found == realpath(path) else found
