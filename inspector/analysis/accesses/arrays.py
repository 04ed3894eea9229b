"""Which of the user's arrays an address lies in."""

from bisect import bisect_right
from functools import cache, cached_property
from operator import itemgetter

from inspector.analysis.accesses.records import NAMELESS, Array, Site
from inspector.analysis.session import Session, derived
from inspector.analysis.simulation.launches import Simulation
from inspector.formats.alignment import round_up
from inspector.formats.names import parse_name
from inspector.formats.scalars import scalar_named
from inspector.lift.ptx.references import References
from inspector.model.code import PtxVariable
from inspector.model.program import Target
from inspector.sim.memory import Region
from inspector.source.subscripts import ArrayShape, array_shape, references_on

_RESERVED = 1024  # bytes at the start of shared memory, since sm_90
_DYNAMIC_ALIGNMENT = 16


@derived
def references_of(session: Session, target: Target) -> References | None:
    return References(target.ptx) if target.ptx else None


class Arrays:
    """The arrays of one simulated launch."""

    def __init__(self, simulation: Simulation) -> None:
        session, target = simulation.session, simulation.target
        self._inspection, self._target, self._kernel = session.inspection, target, simulation.kernel
        self._simulation, self._references = simulation, references_of(session, target)
        self._known: dict[str, Array] = {}
        self._pointed_to = cache(self._find_pointed_to)

    def locate(self, region: Region | None, offset: int) -> tuple[Array, int]:
        """The array that an offset in a region belongs to, and the offset at which that array starts."""
        if region is None:
            return NAMELESS, 0
        if region.space == "global":
            return self._pointed_to(region), 0
        if self._simulation.level == "sass":
            index = bisect_right(self._layout, offset, key=itemgetter(0)) - 1
            return (self._variable(self._layout[index][1]), self._layout[index][0]) if index >= 0 else (NAMELESS, 0)
        own = (v for v in self._shared if v.name == region.name or (v.size is None and not region.is_variable))
        return next(map(self._variable, own), NAMELESS), 0

    def expression_of(self, site: Site, is_on_own_line: bool) -> str | None:
        """The access as its line spells it, where only one of the line's expressions can be meant."""
        name, at = site.array.name, site.innermost
        lines = [
            line
            for file in self._inspection.files
            if at and file.name == at.file
            for line in file.lines[at.line - 1 : at.line]
        ]
        fitting = [each for line in lines for each in references_on(line.text) if site.kind in each.kinds]
        meant = [each for each in fitting if name and (each.root == name or each.text.startswith(f"{name}["))]
        # Another name may point into the array. But what a library's function is given may be anything.
        if not meant and (site.kind == "atomic" or is_on_own_line):
            spaces = self._spaces
            meant = [
                each for each in fitting if each.root not in spaces or (not name and spaces[each.root] == site.space)
            ]
        return meant[0].text if len({each.text for each in meant}) == 1 else name

    @cached_property
    def _spaces(self) -> dict[str, str]:
        """The state space of each array that the kernel may name."""
        shared = {parse_name(variable.name).base: "shared" for variable in self._shared}
        return {param.name: "global" for param in self._kernel.params if param.name} | shared

    def _find_pointed_to(self, region: Region) -> Array:
        index, pointer = self._simulation.argument_of.get(region), self._simulation.pointers.get(region)
        if index is None or pointer is None:
            return Array(None, assumes_alignment=True)
        argument, param = self._simulation.concrete.arguments[index], self._kernel.params[index]
        if pointer is argument:
            written = (parse_name(self._kernel.symbol).parameters or ())[index : index + 1] or [param.type or ""]
        else:
            offsets = [offset for offset, member in argument.members if member is pointer]
            written = [member.type for member in param.members if member.offset in offsets]
        array = _of_type(pointer.name, written[0].partition("*")[0].strip()) if written else NAMELESS
        return array._replace(assumes_alignment=pointer.offset is None)

    def _variable(self, variable: PtxVariable) -> Array:
        if variable.name not in self._known:
            name = parse_name(variable.name).base
            shape = self._shape(variable.name, name)
            array = _of_type(name, shape.element if shape else "")
            row = shape.row_bytes(variable.size, array.element_bytes) if shape and variable.size else None
            self._known[variable.name] = array._replace(row_bytes=row)
        return self._known[variable.name]

    def _shape(self, symbol: str, name: str) -> ArrayShape | None:
        at = next((variable.at for variable in self._inspection.variables if symbol in (variable.symbols or ())), None)
        lines = (file.lines[at.line - 1] for file in self._inspection.files if at and file.name == at.file)
        line = next(lines, None)
        preprocessed = line and dict(line.device_text).get(self._target.arch)
        return array_shape(preprocessed, name) if preprocessed else None

    @cached_property
    def _shared(self) -> list[PtxVariable]:
        references, symbol = self._references, self._kernel.symbol
        if not references or symbol not in references.functions:
            return []
        reached = references.named_from([symbol])
        functions = [function for name, function in references.functions.items() if name in reached]
        outer = [variable for name, variable in references.variables.items() if name in reached]
        own = [
            s for f in functions for s in f.body if isinstance(s, PtxVariable) and s.name in references.words(f.symbol)
        ]
        return [variable for variable in (*outer, *own) if variable.space == "shared"]

    @cached_property
    def _layout(self) -> list[tuple[int, PtxVariable]]:
        """ptxas packs them in the order of their declarations. Nothing is named if that gives another total."""
        base = _RESERVED if self._target.arch.number >= 90 else 0
        layout, end = [], base
        for variable in self._shared:
            if variable.size:
                layout.append((round_up(end, variable.align), variable))
                end = layout[-1][0] + variable.size
        if not end <= base + (self._kernel.shared_bytes or 0) <= round_up(end, _DYNAMIC_ALIGNMENT):
            return []
        dynamic = [variable for variable in self._shared if variable.size is None]
        return layout + [(round_up(end, max(variable.align, _DYNAMIC_ALIGNMENT)), variable) for variable in dynamic[:1]]


def _of_type(name: str, written: str) -> Array:
    scalar = scalar_named(written.replace("volatile", ""))
    return Array(name, scalar.name, scalar.bits // 8) if scalar else Array(name)
