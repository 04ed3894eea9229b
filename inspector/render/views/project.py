"""The kernels of all of a project's files, in one table."""

import posixpath
from collections.abc import Sequence

from inspector.model.program import Inspection, Target
from inspector.model.record import Record
from inspector.model.source import Location
from inspector.render.blocks import Block, Cell, Figure, Group, Table, Text
from inspector.render.index_entries import KernelRow
from inspector.render.views.device.memory_marks import worst_access_figures
from inspector.render.views.device.occupancy import occupancy_figures
from inspector.render.views.device.resources import register_figures, spill_figures
from inspector.render.views.findings import finding_figures, shown_findings, tone_of
from inspector.render.views.names import short_names
from inspector.render.views.source.diagnostics import diagnostic_blocks
from inspector.render.words import count, join

_UNKNOWN, _NOTHING = Figure("unknown", -1, "muted"), Figure("", -1)
# Each column's figures, and what a kernel shows that has none.
_COLUMNS = {
    "Registers": (register_figures, _UNKNOWN),
    "Spills": (spill_figures, _UNKNOWN),
    "Occupancy": (occupancy_figures, _UNKNOWN),
    "Worst access": (worst_access_figures, _NOTHING),
    "Findings": (finding_figures, _NOTHING),
}
HEADERS = tuple(_COLUMNS)


class FileSummary(Record):
    """What is kept of one file's inspection, so that a large project need not fit in memory."""

    rows: tuple[KernelRow, ...]
    messages: tuple[Block, ...]  # its errors, or else its performance warnings
    findings: tuple[Text, ...]


def listed_targets(inspection: Inspection) -> list[Target]:
    """Those with machine code, since PTX that is kept beside it would only repeat each kernel without figures."""
    return [target for target in inspection.targets if target.has_cubin] or list(inspection.targets)


def in_project(name: str, file: str) -> str:
    """Converts a name that starts at the folder of the source `file` to one that starts at the project's."""
    return name if name.startswith(("$", "~")) else posixpath.normpath(posixpath.join(posixpath.dirname(file), name))


def kernel_rows(file: str, inspection: Inspection) -> tuple[KernelRow, ...]:
    names, rows = short_names(inspection.kernels), []
    for target in listed_targets(inspection):
        columns = [(figures(inspection, target), default) for figures, default in _COLUMNS.values()]
        for kernel in target.kernels:
            own = tuple(figures.get(kernel.symbol, default) for figures, default in columns)
            rows.append(KernelRow(file, target.arch, kernel.symbol, names[kernel.symbol], kernel.title, own))
    return tuple(rows)


def summarise_file(file: str, inspection: Inspection) -> FileSummary:
    urgent = inspection.errors or [each for each in inspection.diagnostics if each.is_performance_warning]
    findings = tuple(
        Text(shown.message, tone_of(shown), shown.at and Location(in_project(shown.at.file, file), shown.at.line))
        for shown in shown_findings(inspection)
    )
    messages = (Group(file, tuple(diagnostic_blocks(urgent))),) if urgent else ()
    return FileSummary(kernel_rows(file, inspection), messages, findings)


def project_headline(files: int, rows: Sequence[KernelRow]) -> str:
    kernels = len({(row.file, row.symbol) for row in rows})
    archs = join(map(str, sorted({row.arch for row in rows})))
    return f"{count(kernels, 'kernel')} in {count(files, 'file')}" + (f", for {archs}." if archs else ".")


def has_several_archs(rows: Sequence[KernelRow]) -> bool:
    return len({row.arch for row in rows}) > 1


def project_view(title: str, files: Sequence[FileSummary]) -> list[Block]:
    rows = [row for file in files for row in file.rows]
    blocks: list[Block] = [Text(f"{title}: {project_headline(len(files), rows)}")]
    blocks += (block for file in files for block in file.messages)
    if findings := tuple(text for file in files for text in file.findings):
        blocks.append(Group("Findings", findings))
    return [*blocks, _table(rows)] if rows else blocks


def _table(rows: Sequence[KernelRow]) -> Table:
    with_arch = has_several_archs(rows)

    def cells(row: KernelRow) -> tuple[Cell, ...]:
        figures = (int(figure.text) if figure.text.isdecimal() else figure.text for figure in row.figures)
        return (f"`{row.name}`", *([str(row.arch)] if with_arch else []), *figures, row.file)

    return Table(("Kernel", *(["Arch"] if with_arch else []), *HEADERS, "File"), tuple(map(cells, rows)))
