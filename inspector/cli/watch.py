"""report --watch"""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import watchfiles

from inspector.cli.console import echo, echo_error
from inspector.cli.site import Site
from inspector.errors import InspectorError
from inspector.formats.graph import reachable
from inspector.formats.nvcc.preprocessed import iter_includes
from inspector.toolchain.sources import read_source

_WAKE_UP_MS = 250


class _Inputs:
    """The files that the pages of a site are built from."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self._headers: defaultdict[Path, set[Path]] = defaultdict(set)
        self._include_folders: dict[Path, list[Path]] = {}
        self.record_build()

    def record_build(self) -> None:
        """Failed preprocessing reports no headers, so those of earlier builds stay on the list."""
        for source, headers in self.site.headers.items():
            self._headers[source].update(headers)
        self._include_folders |= self.site.include_folders

    def iter_paths(self) -> Iterator[Path]:
        for source in self.site.pages:
            yield from _possible_inputs([source, *self._headers[source]], self._include_folders.get(source, ()))

    def change_times(self) -> dict[Path, int]:
        times = {}
        for path in self.iter_paths():
            with suppress(OSError):
                times[path] = path.stat().st_ctime_ns
        return times

    def folders(self) -> set[Path]:
        """Every folder under the command's arguments, and the nearest existing folder above each input."""
        folders = set()
        for argument in self.site.paths:
            for parent, children, _ in os.walk(argument):
                children[:] = [name for name in children if not name.startswith(".")]
                folders.add(Path(parent))
        for path in self.iter_paths():
            for spelling in (path.absolute(), Path(os.path.realpath(path))):
                folders.add(next(filter(os.path.isdir, spelling.parents)))
        return folders


def iter_rebuilds(site: Site, plan_site: Callable[[], Site], strict: bool, built_at: int) -> Iterator[Site]:
    """Rebuilds forever. `built_at` is when the last build began, so that a file saved during it is not missed."""
    echo("Watching for changes. Press Ctrl-C to stop.", err=True)
    inputs = _Inputs(site)
    seen = inputs.change_times()
    for _ in _iter_events(inputs.folders):
        try:
            site = plan_site()
        except InspectorError:
            continue  # an editor may save by deleting the file and writing it again
        now = inputs.change_times()
        if site.pages == inputs.site.pages and now == seen and max(now.values(), default=0) < built_at:
            continue
        inputs.site, built_at = site, time.time_ns()
        seen = inputs.change_times()
        try:
            site.write(strict)
            yield site
            echo(site.front_page)
        except InspectorError as error:
            echo_error(error)
        inputs.record_build()
        seen = inputs.change_times() | seen


def _iter_events(list_folders: Callable[[], set[Path]]) -> Iterator[None]:
    """Yields after every change in the folders, and once when watching starts, to cover the time before that."""
    while True:
        folders = list_folders()
        with suppress(FileNotFoundError):  # a folder was deleted just now, so list them again
            batches = watchfiles.watch(
                *folders, watch_filter=None, recursive=False, rust_timeout=_WAKE_UP_MS, yield_on_timeout=True
            )
            for number, changes in enumerate(batches):
                if changes or number == 0:
                    yield
                    if list_folders() != folders:
                        break


def _possible_inputs(files: Iterable[Path], include_folders: Sequence[Path]) -> list[Path]:
    """The files, and every path that their `#include`s could resolve to, whether or not it exists yet."""

    def included_by(path: Path) -> list[Path]:
        try:
            names = [name for name, _ in iter_includes(read_source(path))]
        except InspectorError:  # it is missing or is not a source, which the build reports if it matters
            return []
        return [Path(os.path.normpath(folder / name)) for name in names for folder in (path.parent, *include_folders)]

    return reachable(files, included_by)
