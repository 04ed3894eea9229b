"""Writes pages without overwriting the user's other files."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from inspector.api.writing import replacing
from inspector.errors import InputError
from inspector.render.blocks import Block, Text
from inspector.toolchain.built.binaries import FileBytes

# How templates/base.html begins. The pages of every release must go on matching.
_OUR_PAGE = re.compile(
    r"<!doctype html>\s*(?:<[^<>]*>\s*)*?"
    r"""<meta http-equiv="Content-Security-Policy" content="default-src 'none';[^<>]*>\s*(?:<[^<>]*>\s*)*?"""
    r"<title>[^<]* · cuinspect</title>"
)
_SOURCE = '<meta name="cuinspect-source" content="{}">'
_HEAD_LENGTH = 1 << 16
_PICTURES = "The views with a picture are params, launch, types, timeline, memory and threads."


class Output:
    """The target of `-o`: one page, or a folder in which cuinspect chooses the file names."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def require_not_among(self, inputs: Iterable[Path | None]) -> None:
        """Refuses to overwrite an input, including through a hard or symbolic link."""
        for file in filter(None, inputs):
            with suppress(OSError):
                if self.path.is_file() and self.path.samefile(file):
                    raise InputError(f"-o {self.path} would replace {file}, which is an input. Name another file.")

    def require_free(self, pages: Mapping[Path, Path | None]) -> None:
        """A name that cuinspect chose may replace only its own page of the same source, to which `pages` maps it."""
        for page, source in pages.items():
            relative = page.relative_to(self.path)
            for step in (relative, *relative.parents)[:-1]:
                if obstacle := _obstacle(self.path / step, is_page=step == relative):
                    raise InputError(f"{self.path / step} {obstacle}. Move it away, or give -o another folder.")
            if page != self.path and source and is_of_another_source(page, source):
                raise InputError(f"{page} is the page of another source. Move it away, or give -o another folder.")

    def write(self, page: Path, html: str, source: Path | None = None) -> None:
        self.require_free({page: source})  # again, since compiling takes a while
        if source:
            by_content, by_place = _identities(page, source)
            # A page that the user named is the same wherever it is made.
            html = html.replace(
                "</title>", "</title>" + _SOURCE.format(by_content if page == self.path else by_place), 1
            )
        with replacing(page) as draft:
            draft.write_text(html, encoding="utf-8", errors="replace")


def is_of_another_source(page: Path, source: Path) -> bool:
    """Pages of the first release do not say which source they are of, and count as this one's."""
    found = re.search(_SOURCE.format(r"(\w+)"), _head(page))
    return found is not None and found[1] not in _identities(page, source)


def _identities(page: Path, source: Path) -> list[str]:
    """Digests of the source's content, and of its path from the page. Neither changes if both are moved together."""
    content = FileBytes(source)[:_HEAD_LENGTH] if source.is_file() else b""
    place = os.path.relpath(source.parent.resolve() / source.name, page.parent.resolve())
    return [hashlib.sha256(data).hexdigest()[:16] for data in (os.fsencode(source.name) + content, os.fsencode(place))]


def write_pictures(blocks: list[Block], path: Path, source: Path) -> None:
    from inspector.render.html.svg import to_svg

    Output(path).require_not_among([source])
    if (svg := to_svg(blocks)) is None:
        reason = blocks[0].text if len(blocks) == 1 and isinstance(blocks[0], Text) else _PICTURES
        raise InputError(f"There is no picture to write to {path}. {reason}")
    with replacing(path) as draft:
        draft.write_text(svg, encoding="utf-8", errors="replace")


def _obstacle(path: Path, is_page: bool) -> str | None:
    if path.is_symlink():
        return "is a symbolic link, which cuinspect follows only if -o names it directly"
    if not path.exists():
        return None
    if not is_page:
        return None if path.is_dir() else "is a file, but a folder is needed there"
    return None if _OUR_PAGE.match(_head(path)) else "is not a page that cuinspect wrote, so it is not replaced"


def _head(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(_HEAD_LENGTH)
