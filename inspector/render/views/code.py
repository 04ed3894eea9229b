"""PTX and SASS as rows, each with its source lines and a note in the user's names."""

import json
import re
from collections.abc import Callable, Iterator

from inspector.formats.names import parse_name
from inspector.model.code import Instruction, Label, PtxFunction, PtxModule, PtxVariable, Routine
from inspector.model.program import Inspection, Kernel, Target
from inspector.model.source import Location
from inspector.render.blocks import Block, Group, Listing, ListingRow, Text
from inspector.render.views.absence import absent
from inspector.render.words import count, shorten

_LONGEST_DECLARATION = 400  # characters; an initialiser can take half a megabyte
_BANK = re.compile(r"c\[0x0\]\[(0x[0-9a-f]+)\]")

_ParamFinder = Callable[[Instruction], tuple[int, ...]]


class Lister:
    def __init__(self, inspection: Inspection, target: Target) -> None:
        self.target = target
        self.user_files = {file.name for file in inspection.files}
        self.kernels = {kernel.symbol: kernel for kernel in target.kernels}
        self.order = {symbol: index for index, symbol in enumerate(self.kernels)}
        self.names: dict[Location, str | None] = {}
        for function in inspection.functions:
            if function.device:
                name = f"{function.name.removesuffix('()')}()" if function.name else "lambda"
                for line in range(function.first_line, function.last_line + 1):
                    self.names[Location(function.at.file, line)] = name

    def ptx(self) -> list[Listing]:
        module = self.target.ptx
        if module is None:
            return []
        listings = [Listing("ptx", "module", None, tuple(_iter_module_rows(module)))]
        for function in sorted(module.functions, key=self._rank):
            rows = (
                *map(ListingRow, _header(function)),
                ListingRow("{"),
                *self._iter_body(function, _ptx_params(function), "    "),
                ListingRow("}"),
            )
            listings.append(Listing("ptx", parse_name(function.symbol).title, function.symbol, rows))
        return listings

    def sass(self) -> list[Listing]:
        listings = []
        for function in sorted(self.target.sass or (), key=self._rank):
            rows = list(self._iter_body(function, _sass_params(self.kernels.get(function.symbol)), "  "))
            if function.padding:
                rows.append(ListingRow(f"  // {count(function.padding, 'instruction')} of padding"))
            listings.append(Listing("sass", parse_name(function.symbol).title, function.symbol, tuple(rows)))
        return listings

    def _rank(self, routine: Routine) -> int:
        return self.order.get(routine.symbol, len(self.order))

    def _iter_body(self, routine: Routine, find_params: _ParamFinder, indent: str) -> Iterator[ListingRow]:
        kernel = self.kernels.get(routine.symbol)
        for statement in routine.body:
            if not isinstance(statement, Instruction):
                yield ListingRow(("" if isinstance(statement, Label) else indent) + str(statement))
                continue
            origin = tuple(frame.at for frame in statement.origin if frame.at.file in self.user_files)
            params = find_params(statement) if kernel else ()
            names = [name for index in params if kernel and (name := kernel.params[index].name)]
            note = ", ".join(names) or self._inlined(statement)
            yield ListingRow(indent + str(statement), origin, note, params, is_instruction=True)

    def _inlined(self, instruction: Instruction) -> str:
        """The innermost function that the user wrote or called."""
        for frame, caller in zip(instruction.origin, instruction.origin[1:], strict=False):
            if frame.at.file in self.user_files or caller.at.file in self.user_files:
                if not frame.function:
                    return f"{name} inlined" if (name := self.names.get(frame.at)) else ""
                parsed = parse_name(frame.function)
                return "lambda inlined" if parsed.is_lambda else f"{parsed.base.removesuffix('()')}() inlined"
        return ""


def _iter_module_rows(module: PtxModule) -> Iterator[ListingRow]:
    yield from map(ListingRow, module.directives)
    for prototype in module.prototypes:
        yield ListingRow(" ".join(map(str.strip, _header(prototype))) + ";")
    yield from map(_variable_row, module.variables)


def _variable_row(variable: PtxVariable) -> ListingRow:
    if variable.string is not None:
        text = f"{variable.declaration} = {json.dumps(variable.string, ensure_ascii=False)};"
        return ListingRow(shorten(text, _LONGEST_DECLARATION), note="bytes shown as text")
    return ListingRow(shorten(str(variable), _LONGEST_DECLARATION))


def _header(function: PtxFunction) -> list[str]:
    returns = f"({', '.join(value.declaration for value in function.returns)}) " if function.returns else ""
    head = f"{function.linkage} .{function.kind} {returns}{function.symbol}(".lstrip()
    parameters = [f"    {parameter.declaration}," for parameter in function.parameters]
    lines = [head, *parameters]
    lines[-1] = lines[-1].removesuffix(",") + ")"
    return [*lines, *function.directives]


def _ptx_params(function: PtxFunction) -> _ParamFinder:
    indexes = {parameter.name: index for index, parameter in enumerate(function.parameters)}

    def find(instruction: Instruction) -> tuple[int, ...]:
        name = instruction.operands[-1].strip("[] ").partition("+")[0] if instruction.operands else ""
        return (indexes[name],) if name in indexes else ()

    return find


def _sass_params(kernel: Kernel | None) -> _ParamFinder:
    def find(instruction: Instruction) -> tuple[int, ...]:
        bank = _BANK.search(" ".join(instruction.operands))
        if not bank or not kernel or kernel.param_base is None:
            return ()
        start = int(bank[1], 16) - kernel.param_base
        wide = re.match(r"U?LDCU?\.(64|128)", instruction.opcode)  # one load may fetch several parameters
        end = start + (int(wide[1]) // 8 if wide else 1)
        return tuple(i for i, p in enumerate(kernel.params) if p.offset < end and start < p.offset + p.size)

    return find


def missing_sass(inspection: Inspection, target: Target) -> Text:
    if not target.has_cubin:
        return absent(inspection, "SASS", "this architecture has only PTX")
    if target.sass is None:
        return Text("No SASS: it takes nvdisasm, which `cuinspect doctor` says how to get.", "muted")
    return Text("No SASS: the cubin holds no code.", "muted")


def ptx_view(inspection: Inspection) -> list[Block]:
    groups: list[Block] = [
        Group(f"PTX for {target.arch}", tuple(Lister(inspection, target).ptx()), target.arch)
        for target in inspection.targets
        if target.ptx
    ]
    return groups or [absent(inspection, "PTX", "these flags ask for none")]


def sass_view(inspection: Inspection) -> list[Block]:
    groups: list[Block] = [
        Group(
            f"SASS for {t.arch}",
            tuple(Lister(inspection, t).sass()) or (missing_sass(inspection, t),),
            t.arch,
        )
        for t in inspection.targets
    ]
    return groups or [absent(inspection, "SASS", "these flags ask for no device code")]
