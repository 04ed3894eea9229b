"""One side of a comparison: one architecture's code from one input."""

import shlex
from functools import cached_property

from msgspec.structs import replace

from inspector.diff.symbols import Symbols
from inspector.formats.names import parse_name
from inspector.formats.ptx import parse_ptx
from inspector.model.changes import Figures, Level
from inspector.model.program import Inspection, Target
from inspector.model.source import Location


class Side:
    def __init__(self, inspection: Inspection, target: Target) -> None:
        self.inspection = inspection
        self.target = target
        self.kernels = {kernel.symbol: kernel for kernel in target.kernels}
        self.sass = {function.symbol: function for function in target.sass or ()}
        self.digests: dict[str, set[str | None]] = {}  # a library may hold several builds of one kernel
        for kernel in target.kernels:
            self.digests.setdefault(kernel.symbol, set()).add(kernel.code_digest)

    def names(self, symbol: str) -> tuple[str, str]:
        """Its name, and its title with scope and template arguments."""
        if kernel := self.kernels.get(symbol):
            return kernel.name, kernel.title
        parsed = parse_name(symbol)
        return parsed.base, parsed.title

    @cached_property
    def symbols(self) -> Symbols | None:
        module = self.target.ptx
        if module is None:
            return None
        symbols = Symbols(module)
        if self.inspection.selection and self.target.ptx_text and any(map(symbols.calls_pointers, symbols.functions)):
            # A pointer may lead to a function that -k left out.
            whole = parse_ptx(self.target.ptx_text, self.inspection.name)
            return Symbols(replace(whole, functions=tuple(symbols.functions.get(f.symbol, f) for f in whole.functions)))
        return symbols

    def functions(self, level: Level) -> list[str]:
        """The kernels in source order, then the device functions."""
        if level == "sass" or not self.symbols:
            return list(dict.fromkeys([*self.kernels, *self.sass]))
        others = (symbol for symbol, function in self.symbols.functions.items() if function.kind == "func")
        return [*self.kernels, *others]

    def figures(self, symbol: str) -> Figures:
        ptx, sass = self.symbols and self.symbols.functions.get(symbol), self.sass.get(symbol)
        figures = Figures(
            ptx_instructions=len(ptx.instructions) if ptx else None,
            sass_instructions=len(sass.instructions) if sass else None,
        )
        kernel = self.kernels.get(symbol)
        if kernel is None:
            return figures
        return replace(
            figures,
            registers=kernel.registers,
            shared_bytes=kernel.shared_bytes,
            stack_bytes=kernel.stack_bytes,
            spill_bytes=None if kernel.spill_stores is None else kernel.spill_stores + (kernel.spill_loads or 0),
            code_bytes=kernel.code_bytes,
        )

    def source_lines(self) -> dict[Location, str]:
        return {
            Location(file.name, number): line.text.strip()
            for file in self.inspection.files
            for number, line in enumerate(file.lines, start=1)
            if line.role != "blank"
        }


def labels(old: Side, new: Side, name_arch: bool) -> tuple[str, str]:
    """What tells each side from the other."""
    one, other = old.inspection, new.inspection
    parts: list[tuple[str, str]] = []
    if one.name != other.name:
        parts.append((one.name, other.name))
    if one.compiler and other.compiler and one.compiler != other.compiler:
        parts.append((f"nvcc {one.compiler}", f"nvcc {other.compiler}"))
    if one.compiler and other.compiler and one.flags != other.flags:
        parts.append((_own_flags(one, other), _own_flags(other, one)))
    if old.target.arch != new.target.arch or name_arch:
        parts.append((str(old.target.arch), str(new.target.arch)))
    return ", ".join(a for a, _ in parts) or "old", ", ".join(b for _, b in parts) or "new"


def _own_flags(inspection: Inspection, other: Inspection) -> str:
    return shlex.join(flag for flag in inspection.flags if flag not in other.flags) or "no extra flags"
