"""The files that a build's preprocessor passes read, and which of them are the user's."""

import os
import re
import shutil
from pathlib import Path

from inspector.errors import ToolkitError
from inspector.formats.nvcc.preprocessed import included_files, normalise_path
from inspector.toolchain.compile.aliases import alias_of, real_name
from inspector.toolchain.compile.build import Build
from inspector.toolchain.compile.dependencies import Dependencies, record_dependencies
from inspector.toolchain.sources import read_source

_INSTALLED_HEADERS = ("/usr/local/include", "/usr/include")  # where a package that is installed later puts its own


class Includes:
    def __init__(self, build: Build, source: str) -> None:
        self.build = build
        self.folder = build.source.parent
        self.preprocessed = {
            command.outputs[0]: text
            for command in build.plan.at_stage("preprocess")
            if (text := build.text(command.outputs[0])) is not None
        }
        included: dict[str, bool] = {}
        for text in self.preprocessed.values():
            included |= included_files(text)
        self.system: list[str] = []
        self.headers: list[str] = []
        self.sources = {build.name: source}
        self.marked = {alias_of(build.source.name)}  # the user's files, as the line markers name them
        for marked, is_system in included.items():
            name = real_name(marked)
            if is_system or self._is_toolkit_header(name):
                self.system.append(name)
            elif normalise_path(name) != build.source.name and (self.folder / name).is_file():  # #line names any
                self.headers.append(name)
                self.marked.add(normalise_path(marked))
                self.sources[normalise_path(build.scrub(marked))] = read_source(self.folder / name)

    @property
    def is_complete(self) -> bool:
        """False if preprocessing failed, since the header that would fix it is then not among the dependencies."""
        return len(self.preprocessed) == len(self.build.plan.at_stage("preprocess"))

    def _is_toolkit_header(self, name: str) -> bool:
        if name.startswith(f"{self.build.root}/bin/../"):  # as nvcc spells it; resolving every path is slow
            return True
        return any(map((self.folder / name).resolve().is_relative_to, self.build.plan.include_directories))

    def require_own_headers(self, nvcc_version: str) -> None:
        for name in (*self.system, *self.headers):
            if Path(name).name != "cuda_runtime_api.h":
                continue
            found = re.search(r"define\s+CUDART_VERSION\s+(\d+)", read_source(self.folder / name))
            release = found and f"{int(found[1]) // 1000}.{int(found[1]) % 1000 // 10}"
            if release and not nvcc_version.startswith(f"{release}."):
                raise ToolkitError(
                    f"nvcc {nvcc_version} would compile with the headers of CUDA {release} in "
                    f"{(self.folder / name).parent.resolve()}. "
                    "Take that folder off the include path, or choose its toolkit with --toolkit."
                )

    def changed_since(self, time_ns: int) -> bool:
        paths = (self.folder / name for name in (self.build.source.name, *self.headers, *self.system))
        return any(path.exists() and path.stat().st_ctime_ns >= time_ns for path in paths)

    def dependencies(self) -> Dependencies:
        environment = self.build.plan.environment
        programs = {shutil.which(command.argv[0], path=environment.get("PATH")) for command in self.build.results}
        include_path = [
            *self.build.flags.paths,
            *(word.removeprefix("-I") for word in self.build.plan.commands[0].argv if word.startswith("-I")),
            *_INSTALLED_HEADERS,
            *(part for name in ("CPATH", "CPLUS_INCLUDE_PATH") for part in environment.get(name, "").split(os.pathsep)),
        ]
        searched = [name for name in include_path if not self._is_toolkit_header(name)]
        system = [*self.system, *sorted(filter(None, programs))]
        return record_dependencies(self.build.source, system, self.headers, searched, self.sources.values())
