"""Renders one source's report. An unchanged report comes from the cache, without importing this."""

import os
from pathlib import Path

from inspector.api.exporting import inspection_page
from inspector.api.inputs import include_folders, own_headers
from inspector.cli.options import exit_status
from inspector.cli.reports import Placement, Report
from inspector.formats.nvcc.source_options import parse_lesson
from inspector.model.program import Inspection
from inspector.render.index_entries import IndexEntry
from inspector.render.views.findings import shown_findings
from inspector.render.views.project import kernel_rows
from inspector.render.views.summary import headline


def render_report(source: Path, inspection: Inspection, placement: Placement, strict: bool) -> Report:
    html = inspection_page(inspection, placement.index_link)
    status = exit_status(source, inspection, strict=strict)
    title, lesson = parse_lesson(line.text for file in inspection.files[:1] for line in file.lines)
    entry = IndexEntry(
        placement.label,
        title or source.name,
        lesson,
        "Fails to compile, as expected." if inspection.failed and not status else headline(inspection),
        bool(status),
        placement.link,
        [finding.message for finding in shown_findings(inspection)],
        kernel_rows(placement.label, inspection) if placement.index_link and not inspection.binary else (),
    )
    headers = tuple(map(os.fsencode, own_headers(source, inspection)))
    folders = tuple(map(os.fsencode, include_folders(source, inspection)))
    return Report(html, status, entry, inspection.notes, headers, folders)
