"""report --watch"""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from inspector.cli.console import echo, echo_error
from inspector.cli.site import Site
from inspector.errors import InspectorError

_POLL_SECONDS = 0.25
_HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl")


def rebuild_on_save(site: Site, plan_site: Callable[[], Site], strict: bool, built_at: int) -> NoReturn:
    """`built_at` is when the last build began, so that a file saved during it is not missed."""
    echo("Watching for changes. Ctrl-C ends it.", err=True)
    headers = dict(site.headers)
    while True:
        time.sleep(_POLL_SECONDS)
        try:
            planned = plan_site()
        except InspectorError:
            continue  # an editor may save by removing the file and writing it anew
        sources = [page.source for page in planned.pages]
        watched = [*sources, *(path for paths in headers.values() for path in paths), *_headers_beside(sources)]
        if planned.pages == site.pages and _last_change(watched) < built_at:
            continue
        site, built_at = planned, time.time_ns()
        try:
            site.write(strict)
            echo(site.front_page)
        except InspectorError as error:
            echo_error(error)
        # A failed preprocessing names no headers, and the one to be mended is among those seen before.
        headers |= {source: paths for source, paths in site.headers.items() if paths}


def _headers_beside(sources: Iterable[Path]) -> list[Path]:
    """One of them may be the header whose absence stopped the last build."""
    folders = {source.parent for source in sources}
    return [path for folder in folders for path in folder.glob("*") if path.suffix.lower() in _HEADER_SUFFIXES]


def _last_change(paths: Iterable[Path]) -> int:
    latest = 0
    for path in paths:
        with suppress(OSError):
            latest = max(latest, path.stat().st_ctime_ns)
    return latest
