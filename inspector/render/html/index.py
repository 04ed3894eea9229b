"""The page that lists a folder's reports or chapters."""

from collections.abc import Sequence

from inspector.model.capture import Note
from inspector.render.html.markup import render_page
from inspector.render.index_entries import IndexEntry
from inspector.render.views.project import HEADERS, has_several_archs, project_headline


def index_page(title: str, subtitle: str, entries: Sequence[IndexEntry]) -> str:
    return render_page("index.html", styles=["index.css"], scripts=[], title=title, subtitle=subtitle, entries=entries)


def project_page(title: str, entries: Sequence[IndexEntry], notes: Sequence[Note]) -> str:
    """The table of kernels comes first, unless every file opens with a lesson, as the samples do."""
    rows = [row for entry in entries for row in entry.kernels]
    return render_page(
        "project.html",
        styles=["blocks.css", "index.css"],
        scripts=["tables.js"],
        title=title,
        subtitle=project_headline(len(entries), rows),
        entries=entries,
        notes=notes,
        headers=HEADERS,
        has_kernels=bool(rows),
        has_archs=has_several_archs(rows),
        is_course=all(entry.lesson for entry in entries),
    )
