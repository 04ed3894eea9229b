"""report --watch"""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from inspector.cli.console import echo, echo_error
from inspector.cli.site import Site
from inspector.errors import InspectorError
from inspector.formats.graph import reachable
from inspector.formats.nvcc.preprocessed import iter_includes
from inspector.toolchain.sources import read_source

_POLL_SECONDS = 0.25

_Stamps = dict[Path, int]  # when each file that exists last changed


def iter_rebuilds(site: Site, plan_site: Callable[[], Site], strict: bool, built_at: int) -> Iterator[Site]:
    """It never ends. `built_at` is when the last build began, so that a file saved during it is not missed."""
    echo("Watching for changes. Ctrl-C ends it.", err=True)
    headers, folders = dict(site.headers), dict(site.include_folders)

    def stamps() -> _Stamps:
        found: _Stamps = {}
        for page in site.pages:
            found |= _inputs([page.source, *headers.get(page.source, ())], folders.get(page.source, ()))
        return found

    seen = stamps()
    while True:
        time.sleep(_POLL_SECONDS)
        try:
            planned = plan_site()
        except InspectorError:
            continue  # an editor may save by removing the file and writing it anew
        now = stamps()
        if planned.pages == site.pages and now == seen and max(now.values(), default=0) < built_at:
            continue
        site, built_at = planned, time.time_ns()
        seen = stamps()
        try:
            site.write(strict)
            yield site
            echo(site.front_page)
        except InspectorError as error:
            echo_error(error)
        # A failed preprocessing names no headers, and the one to be mended is among those seen before.
        headers |= {source: list({*paths, *headers.get(source, ())}) for source, paths in site.headers.items()}
        folders |= site.include_folders
        seen = stamps() | seen  # with those that only this build has made known


def _inputs(files: Iterable[Path], folders: Sequence[Path]) -> _Stamps:
    """These files, and every file that one of their `#include`s could mean, and so on."""
    found: _Stamps = {}

    def included_by(path: Path) -> list[Path]:
        with suppress(OSError):
            found[path] = path.stat().st_ctime_ns
        names = _included_names(path, found[path]) if path in found else ()
        return [Path(os.path.normpath(folder / name)) for name in names for folder in (path.parent, *folders)]

    reachable(files, included_by)
    return found


@lru_cache(maxsize=4096)
def _included_names(path: Path, _stamp: int) -> tuple[str, ...]:
    try:
        return tuple(name for name, _ in iter_includes(read_source(path)))
    except InspectorError:  # it is no source, or the build will say what is wrong with it
        return ()
