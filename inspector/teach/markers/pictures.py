"""A marker's picture: an SVG file beside the document, under a name that cuinspect chooses."""

import re
from pathlib import Path
from urllib.parse import quote

from inspector.api.writing import replacing
from inspector.errors import InputError
from inspector.model.record import Record
from inspector.render.blocks import Block
from inspector.render.html.svg import iter_pictures, to_svg
from inspector.render.markdown import inline
from inspector.teach.read.document import Document
from inspector.teach.read.markers import Marker

_SIGNATURE = "<!-- Drawn by cuinspect for a marker. It is replaced when the marker is filled again. -->\n"
_VIEW = re.compile(r"--view[\s=]+['\"]?(\w+)")


class PictureFile(Record):
    path: Path
    svg: str
    description: str

    @property
    def markdown(self) -> str:
        return f"![{inline(self.description.replace('`', ''))}]({quote(self.path.name, errors='surrogateescape')})"

    @property
    def is_written(self) -> bool:
        return self._present() == self.svg

    def require_free(self) -> None:
        is_taken = self.path.is_symlink() or (self.path.exists() and not self._present().endswith(_SIGNATURE))
        if is_taken:
            raise InputError(f"{self.path} was not written by cuinspect, so it is not overwritten. Move or rename it.")

    def write(self) -> None:
        self.require_free()  # the file may have appeared during the compile
        with replacing(self.path) as draft:
            draft.write_text(self.svg, encoding="utf-8")

    def _present(self) -> str:
        return self.path.read_text(encoding="utf-8-sig", errors="replace") if self.path.is_file() else ""


def picture_of(blocks: tuple[Block, ...], marker: Marker, document: Document) -> PictureFile | None:
    """The block's picture, if any. The first `threads` marker of `launch.md` gets `launch-threads-1.svg`."""
    if (svg := to_svg(blocks)) is None:
        return None
    view = _view_of(marker)
    number = sum(_view_of(other) == view for other in document.markers if other.line <= marker.line)
    name = document.path.resolve().name.removesuffix(".md").replace(".", "-")
    title = next(iter_pictures(blocks)).title
    return PictureFile(
        document.folder / f"{name}-{view}-{number}.svg", svg.encode(errors="replace").decode() + _SIGNATURE, title
    )


def _view_of(marker: Marker) -> str:
    return "-".join(_VIEW.findall(marker.arguments)) or marker.verb
