"""The page that lists a folder's reports or chapters."""

from collections.abc import Sequence
from dataclasses import dataclass

from inspector.render.html.markup import render_page


@dataclass
class IndexEntry:
    source: str
    title: str
    lesson: str
    outcome: str
    is_problem: bool
    link: str | None
    findings: Sequence[str] = ()


def index_page(title: str, subtitle: str, entries: Sequence[IndexEntry]) -> str:
    return render_page("index.html", styles=["index.css"], scripts=[], title=title, subtitle=subtitle, entries=entries)
