"""`show` for a folder of sources."""

from pathlib import Path

from inspector.api.showing import ShowOptions
from inspector.cli.console import echo_blocks, echo_error, echo_json, echo_notes
from inspector.cli.options import COULD_NOT, Settings, exit_status
from inspector.cli.project import Project
from inspector.errors import InspectorError
from inspector.model.capture import Note
from inspector.model.program import Inspection
from inspector.render.blocks import Block, Group
from inspector.render.json.project import FileJson, file_json, project_json, unread_file_json
from inspector.render.views.project import FileSummary, project_view, summarise_file
from inspector.render.views.source.diagnostics import diagnostics_view


def show_project(folder: Path, showing: ShowOptions, settings: Settings, *, as_json: bool, strict: bool) -> int:
    """The summary is one table, and any other view is printed for each file. Returns the exit status."""
    project = Project([folder], settings)
    others = ShowOptions(tuple(v for v in showing.views if v != "summary"), (), showing.with_source, showing.explain)
    statuses = [0]
    notes: dict[Path, tuple[Note, ...]] = dict.fromkeys(project.sources, ())
    documents: dict[Path, FileJson] = {}
    summaries: dict[Path, FileSummary] = {}

    def work(source: Path, inspection: Inspection) -> list[Block]:
        label = project.label(source)
        statuses.append(exit_status(source, inspection, strict=strict))
        notes[source] = inspection.notes
        if as_json:
            documents[source] = file_json(label, inspection, showing.views)
            return []
        if "summary" in showing.views:
            summaries[source] = summarise_file(label, inspection)
        if not others.views:
            return []
        return [Group(label, tuple(diagnostics_view(inspection) if inspection.failed else others.blocks(inspection)))]

    outcomes = project.map(work)
    blocks: list[Block] = []
    for source, outcome in outcomes.items():
        if isinstance(outcome, InspectorError):
            echo_error(f"{project.label(source)}: {outcome}")
            statuses.append(COULD_NOT)
            documents[source] = unread_file_json(project.label(source), str(outcome))
        else:
            blocks += outcome
    all_notes = list(dict.fromkeys([*project.notes, *(note for own in notes.values() for note in own)]))
    if as_json:
        echo_json(project_json(project.title, [documents[source] for source in outcomes], all_notes))
    else:
        files = [summaries[source] for source in outcomes if source in summaries]
        echo_blocks([*(project_view(project.title, files) if files else ()), *blocks])
    echo_notes(all_notes)
    return max(statuses)
