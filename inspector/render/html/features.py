"""What the analyses put on a report: marks beside the source, columns of the table of kernels, and sections."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal

from inspector.model.program import Inspection, Target
from inspector.render.blocks import Figure, Mark
from inspector.render.views import VIEWS, View
from inspector.render.views.binary.runs_on import runs_on_view
from inspector.render.views.device.loops import loop_marks, loops_section, main_loop_figures
from inspector.render.views.device.memory_marks import access_marks, memory_section, worst_access_figures
from inspector.render.views.device.occupancy import occupancy_figures, occupancy_view
from inspector.render.views.device.resources import register_figures, shared_figures, spill_figures
from inspector.render.views.findings import finding_figures, finding_marks
from inspector.render.views.host.timeline import wait_marks
from inspector.render.views.launch.threads import MOST_KERNELS
from inspector.render.views.source.raw import raw_view
from inspector.render.views.source.split import functions_view


@dataclass(frozen=True)
class Column:
    header: str
    figures: Callable[[Inspection, Target], Mapping[str, Figure]]  # by symbol; a column with none is left out


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    view: View
    is_wanted: Callable[[Inspection], object]
    about: Literal["kernel", "file"] = "file"  # the first kind comes first, and its groups name their kernel


MARKS: list[Callable[[Inspection], Iterable[Mark]]] = [
    finding_marks,
    access_marks,
    wait_marks,
    loop_marks,
]

COLUMNS = [
    Column("Registers", register_figures),
    Column("Shared", shared_figures),
    Column("Occupancy", occupancy_figures),
    Column("Spills", spill_figures),
    Column("Main loop", main_loop_figures),
    Column("Worst access", worst_access_figures),
    Column("Findings", finding_figures),
]

SECTIONS = [
    Section("memory", "Memory accesses", memory_section, lambda i: i.kernels, "kernel"),
    Section("occupancy", "Occupancy", partial(occupancy_view, on_page=True), lambda i: i.kernels, "kernel"),
    Section("loops", "Loops", loops_section, lambda i: i.kernels, "kernel"),
    Section("threads", "Threads", VIEWS["threads"], lambda i: i.launches and len(i.kernels) <= MOST_KERNELS, "kernel"),
    Section("stub", "Stub", VIEWS["stub"], lambda i: i.host, "kernel"),
    Section("diagnostics", "Diagnostics", VIEWS["diagnostics"], lambda i: i.diagnostics),
    Section("timeline", "Timeline", VIEWS["timeline"], lambda i: i.timelines),
    Section("types", "Types", VIEWS["types"], lambda i: i.steps and i.kernels and not i.failed),
    Section("host", "Host code", VIEWS["host"], lambda i: i.steps and not i.failed),
    Section("functions", "Functions", functions_view, lambda i: i.functions or i.variables),
    Section("resources", "Resources", VIEWS["resources"], lambda i: i.kernels),
    Section("runs-on", "Runs on", runs_on_view, lambda i: i.images),
    Section("fatbin", "Fatbin", VIEWS["fatbin"], lambda i: i.fatbin),
    Section("cubin", "Cubin", VIEWS["elf"], lambda i: any(image.sections for image in i.images)),
    Section("steps", "Build steps", VIEWS["steps"], lambda i: i.steps),
    Section("raw", "Raw files", raw_view, lambda i: i.targets),
]
