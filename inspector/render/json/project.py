"""The JSON of a folder of sources."""

from collections.abc import Collection, Sequence

from inspector.model.capture import Note
from inspector.model.program import Inspection
from inspector.model.record import Record
from inspector.render.json.inspection import Json, dump, findings_json, inspection_keys, kernel_json
from inspector.render.views.project import in_project, listed_targets


class FileJson(Record):
    file: Json
    findings: Sequence[Json] = ()
    kernels: Sequence[Json] = ()


def file_json(file: str, inspection: Inspection, views: Collection[str]) -> FileJson:
    kernels = [
        {**kernel_json(kernel, target.arch), "file": file, "arch": str(target.arch)}
        for target in listed_targets(inspection)
        for kernel in target.kernels
    ]
    findings = [_from_project(finding, file) for finding in findings_json(inspection)]
    return FileJson({**inspection_keys(inspection, views), "file": file, "error": None}, findings, kernels)


def unread_file_json(file: str, error: str) -> FileJson:
    return FileJson({"name": file.rpartition("/")[2], "file": file, "failed": True, "diagnostics": [], "error": error})


def project_json(name: str, files: Sequence[FileJson], notes: Sequence[Note]) -> str:
    return dump(
        {
            "name": name,
            "failed": any(each.file["failed"] for each in files),
            "files": [each.file for each in files],
            "findings": [finding for each in files for finding in each.findings],
            "kernels": [kernel for each in files for kernel in each.kernels],
            "notes": [str(note) for note in notes],
        }
    )


def _from_project(place: Json, file: str) -> Json:
    """Makes the `file` of a finding, and of its related places, start at the project's folder."""
    name, related = place["file"], place.get("related")
    moved = place | {"file": in_project(name, file) if isinstance(name, str) else file}
    return moved | {"related": [_from_project(each, file) for each in related]} if isinstance(related, list) else moved
