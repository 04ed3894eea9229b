"""Which of the user's arrays an address lies in."""

from bisect import bisect_right
from functools import cached_property
from operator import itemgetter

from inspector.analysis.accesses.requests import Array
from inspector.analysis.launch.concrete import ConcreteLaunch
from inspector.cxx.subscripts import ArrayShape, array_shape
from inspector.formats.alignment import round_up
from inspector.formats.names import parse_name
from inspector.formats.scalars import scalar_named
from inspector.ir.evaluator.memory import AddressSpace
from inspector.lift.ptx.references import References
from inspector.model.code import PtxVariable
from inspector.model.program import Inspection, Kernel, Target

NAMELESS = Array(None)

_RESERVED = 1024  # bytes at the start of shared memory, since sm_90
_DYNAMIC_ALIGNMENT = 16
_ALIGNED = ("Assumed: global arrays are aligned as by `cudaMalloc`.",)


class Arrays:
    """Those of one kernel on one architecture."""

    def __init__(self, inspection: Inspection, target: Target, kernel: Kernel, references: References | None) -> None:
        self._inspection, self._target, self._kernel, self._references = inspection, target, kernel, references
        self._known: dict[str, Array] = {}
        self._pointers: dict[tuple[str, int], Array] = {}

    @cached_property
    def names(self) -> dict[str, str]:
        """The space of each that the kernel may name."""
        shared = {parse_name(variable.name).base: "shared" for variable in self._shared}
        return {param.name: "global" for param in self._kernel.params if param.name} | shared

    def locate(self, addresses: AddressSpace, address: int, launch: ConcreteLaunch) -> tuple[Array, int]:
        """The array, and the address where it starts."""
        region, _ = addresses.locate(address)
        if region is None:  # an address of machine code in shared memory
            index = bisect_right(self._layout, address, key=itemgetter(0)) - 1
            return (self._variable(self._layout[index][1]), self._layout[index][0]) if index >= 0 else (NAMELESS, 0)
        if region.variable and region.space == "shared":
            return self._variable(region.variable), region.start
        if (region.name, id(launch)) not in self._pointers:
            self._pointers[region.name, id(launch)] = self._pointed_to(region.name, launch)
        return self._pointers[region.name, id(launch)], region.start

    def _pointed_to(self, name: str, launch: ConcreteLaunch) -> Array:
        index = next((index for index, argument in enumerate(launch.arguments) if argument.name == name), None)
        if index is None:
            return Array(None, assumed=_ALIGNED)
        written = (parse_name(self._kernel.symbol).parameters or ())[index : index + 1]
        pointee = "".join(written or [self._kernel.params[index].type or ""]).partition("*")[0].strip()
        return _of_type(name, pointee)._replace(assumed=_ALIGNED if launch.arguments[index].offset is None else ())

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
