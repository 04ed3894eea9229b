"""What each analysis contributes to a report: marks beside the source, columns of the kernel table, and sections."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

from inspector.model.program import Inspection, Target
from inspector.render.blocks import Block, Figure, Mark
from inspector.render.views import VIEWS, View
from inspector.render.views.binary.runs_on import runs_on_view
from inspector.render.views.checks import checks_view
from inspector.render.views.device.loops import loop_marks, loops_section, main_loop_figures
from inspector.render.views.device.memory_marks import access_marks, memory_section, worst_access_figures
from inspector.render.views.device.occupancy import occupancy_figures, occupancy_view
from inspector.render.views.device.pipeline import pipeline_marks, pipeline_section
from inspector.render.views.device.profile import profile_section
from inspector.render.views.device.resources import register_figures, shared_figures, spill_figures
from inspector.render.views.findings import finding_figures, finding_marks
from inspector.render.views.host.timeline import wait_marks
from inspector.render.views.launch.threads import MOST_KERNELS
from inspector.render.views.run import output_section
from inspector.render.views.source.raw import raw_view
from inspector.render.views.source.split import functions_view


@dataclass(frozen=True)
class Column:
    header: str
    figures: Callable[[Inspection, Target], Mapping[str, Figure]]  # by symbol; an empty column is omitted


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    view: View
    applies: Callable[[Inspection], object]
    is_per_kernel: bool = False  # it shows the selected kernel only, and comes before the sections about the file
    is_primary: bool = False  # its link is in the navigation bar itself, and not under "More"
    simulates: bool = False  # it runs simulations that nothing else uses, so another process can build it

    def of(self, inspection: Inspection) -> list[Block]:
        return self.view(inspection) if self.applies(inspection) else []


MARKS: list[Callable[[Inspection], Iterable[Mark]]] = [
    finding_marks,
    access_marks,
    wait_marks,
    loop_marks,
    pipeline_marks,
]

WORST_ACCESS = "Worst access"
COLUMNS = [
    Column("Registers", register_figures),
    Column("Shared", shared_figures),
    Column("Occupancy", occupancy_figures),
    Column("Spills", spill_figures),
    Column("Main loop", main_loop_figures),
    Column(WORST_ACCESS, worst_access_figures),
    Column("Findings", finding_figures),
]


def _has_kernels(inspection: Inspection) -> bool:
    return bool(inspection.kernels)


def _has_launches_to_draw(inspection: Inspection) -> bool:
    return bool(inspection.launches) and len(inspection.kernels) <= MOST_KERNELS


_KernelSection = partial(Section, is_per_kernel=True, is_primary=True)

# In the order of the page and of its navigation: the most used come first.
SECTIONS = [
    Section("output", "Output", output_section, lambda i: i.run, is_primary=True),
    _KernelSection("memory", "Memory", memory_section, _has_kernels),
    _KernelSection("profile", "Profile", profile_section, _has_kernels),
    _KernelSection("occupancy", "Occupancy", partial(occupancy_view, on_page=True), _has_kernels),
    _KernelSection("loops", "Loops", loops_section, _has_kernels),
    Section("pipeline", "Pipeline", pipeline_section, _has_kernels, is_per_kernel=True),
    _KernelSection("threads", "Threads", VIEWS["threads"], _has_launches_to_draw, simulates=True),
    Section("stub", "Stub", VIEWS["stub"], lambda i: i.host, is_per_kernel=True),
    Section("checks", "Checks", checks_view, lambda i: i.checks),
    Section("diagnostics", "Diagnostics", VIEWS["diagnostics"], lambda i: i.diagnostics, is_primary=True),
    Section("timeline", "Timeline", VIEWS["timeline"], lambda i: i.timelines or i.run),
    Section("functions", "Functions", functions_view, lambda i: i.functions or i.variables),
    Section("resources", "Resources", VIEWS["resources"], _has_kernels),
    Section("types", "Types", VIEWS["types"], lambda i: i.types is not None),
    Section("host", "Host code", VIEWS["host"], lambda i: i.host_assembly is not None),
    Section("runs-on", "Runs on", runs_on_view, lambda i: i.images),
    Section("fatbin", "Fatbin", VIEWS["fatbin"], lambda i: i.fatbin),
    Section("cubin", "Cubin", VIEWS["elf"], lambda i: any(image.sections for image in i.images)),
    Section("steps", "Build steps", VIEWS["steps"], lambda i: i.steps),
    Section("raw", "Raw files", raw_view, lambda i: i.targets),
]
