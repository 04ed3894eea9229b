"""PTX and SASS listings. Each row has its source lines, and a note that uses the source's variable names."""

import json
from collections.abc import Iterator
from typing import Literal, TypeVar

from msgspec.structs import replace

from inspector.analysis.device.listing import ListedFunction, are_worth_forking_for, list_routine, listing_job
from inspector.analysis.device.loops.finder import FunctionLoops, loops_in
from inspector.analysis.session import Session
from inspector.formats.names import parse_name
from inspector.model.code import Instruction, Label, PtxFunction, PtxModule, PtxVariable, Routine, user_line, user_lines
from inspector.model.program import Inspection, Target
from inspector.model.source import Location
from inspector.render.blocks import Block, Group, Listing, ListingRow, Text
from inspector.render.views.absence import absent
from inspector.render.views.device.arrows import draw_gutter
from inspector.render.views.device.control import control_cells
from inspector.render.views.device.live import live_sentence
from inspector.render.views.device.loop_words import loop_note
from inspector.render.views.names import short_names
from inspector.render.words import count, shorten

_Routine = TypeVar("_Routine", bound=Routine)
_MAX_DECLARATION_LENGTH = 400  # characters; an initialiser can take half a megabyte


class ListingBuilder:
    """Builds the listings of one architecture."""

    def __init__(self, inspection: Inspection, target: Target) -> None:
        self.inspection, self.target = inspection, target
        self.user_files = inspection.user_files
        self.main_file = next((file.name for file in inspection.files), None)
        self.short_names = short_names(inspection.kernels)
        self.order = {kernel.symbol: index for index, kernel in enumerate(target.kernels)}
        self.function_at: dict[Location, str | None] = {}
        for function in inspection.functions:
            if function.device:
                name = f"{function.name.removesuffix('()')}()" if function.name else "lambda"
                for line in range(function.first_line, function.last_line + 1):
                    self.function_at[Location(function.at.file, line)] = name

    def ptx(self) -> list[Listing]:
        module = self.target.ptx
        if module is None:
            return []
        listings = [Listing("ptx", "module", None, tuple(_iter_module_rows(module)))]
        for function, loops in self._with_loops_in_kernel_order(module.functions):
            listed = list_routine(Session.of(self.inspection), self.target, function)
            body = list(self._iter_body(function, listed, loops, "    "))
            margin = " " * len(body[0].flow) if body else ""
            head = (ListingRow(text, flow=margin) for text in (*_header(function), "{"))
            listings.append(self._listing("ptx", function, listed, (*head, *body, ListingRow("}", flow=margin))))
        return listings

    def sass(self) -> list[Listing]:
        listings = []
        for function, loops in self._with_loops_in_kernel_order(self.target.sass or ()):
            listed = list_routine(Session.of(self.inspection), self.target, function)
            rows = list(self._iter_body(function, listed, loops, "  "))
            if function.padding:
                margin = " " * len(rows[0].flow) if rows else ""
                rows.append(ListingRow(f"  // {count(function.padding, 'instruction')} of padding", flow=margin))
            listing = self._listing("sass", function, listed, tuple(rows))
            peak = max((row.live for row in rows if row.live is not None), default=None)
            listings.append(replace(listing, peak=peak, remark=live_sentence(listed, rows, self.main_file)))
        return listings

    def _listing(
        self, language: Literal["ptx", "sass"], routine: Routine, listed: ListedFunction, rows: tuple[ListingRow, ...]
    ) -> Listing:
        title = self.short_names.get(routine.symbol) or parse_name(routine.symbol).title
        return Listing(language, title, routine.symbol, rows, listed.kinds)

    def _with_loops_in_kernel_order(self, routines: tuple[_Routine, ...]) -> list[tuple[_Routine, FunctionLoops]]:
        if are_worth_forking_for(routines):
            Session.of(self.inspection).compute_in_parallel([listing_job(self.target, each) for each in routines])
        found = zip(routines, loops_in(self.inspection, routines), strict=True)
        return sorted(found, key=lambda pair: self.order.get(pair[0].symbol, len(self.order)))

    def _loop_notes(self, routine: Routine, loops: FunctionLoops) -> dict[int, str]:
        """Maps the position of the label that starts each loop to a note about the loop."""
        notes: dict[int, list[str]] = {}
        for loop in loops.loops:
            labels = (at for at in range(loop.header, -1, -1) if isinstance(routine.body[at], Label))
            notes.setdefault(next(labels, -1), []).append(loop_note(loop, self.inspection.name))
        return {at: "; ".join(own) for at, own in notes.items()}

    def _iter_body(
        self, routine: Routine, listed: ListedFunction, loops: FunctionLoops, indent: str
    ) -> Iterator[ListingRow]:
        loop_notes = self._loop_notes(routine, loops)
        targets = {at: facts.target for at, facts in listed.instructions.items() if facts.target is not None}
        for index, flow in enumerate(draw_gutter(targets, len(routine.body))):
            statement = routine.body[index]
            if not isinstance(statement, Instruction):
                text = ("" if isinstance(statement, Label) else indent) + str(statement)
                yield ListingRow(text, note=loop_notes.get(index, ""), flow=flow)
                continue
            facts = listed.instructions[index]
            note, params = facts.note, facts.params
            if index in targets and statement.opcode.startswith("CALL"):
                note = "a jump, not a call"
            elif targets.get(index, index) < index:
                note = f"back {note}".rstrip()
            # A parameter is loaded where it is first used, but does not belong to the function that uses it.
            inlined = "" if params and note else self._inlined_note(statement)
            origin = user_lines(statement.origin, self.user_files)
            address = None if isinstance(routine, PtxFunction) else statement.position
            text = indent + str(statement)
            machine = address, facts.live, inlined, control_cells(facts.control), facts.awaits
            yield ListingRow(text, origin, note, params, True, flow, facts.sets, facts.uses, *machine)

    def _inlined_note(self, instruction: Instruction) -> str:
        """Names the innermost inlined function that the user wrote or called, if there is one."""
        for frame, caller in zip(instruction.origin, instruction.origin[1:], strict=False):
            if user_line((frame, caller), self.user_files):
                if not frame.function:
                    return f"{name} inlined" if (name := self.function_at.get(frame.at)) else ""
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
        return ListingRow(shorten(text, _MAX_DECLARATION_LENGTH), note="bytes shown as text")
    return ListingRow(shorten(str(variable), _MAX_DECLARATION_LENGTH))


def _header(function: PtxFunction) -> list[str]:
    returns = f"({', '.join(value.declaration for value in function.returns)}) " if function.returns else ""
    head = f"{function.linkage} .{function.kind} {returns}{function.symbol}(".lstrip()
    parameters = [f"    {parameter.declaration}," for parameter in function.parameters]
    lines = [head, *parameters]
    lines[-1] = lines[-1].removesuffix(",") + ")"
    return [*lines, *function.directives]


def missing_sass(inspection: Inspection, target: Target) -> Text:
    if not target.has_cubin:
        return absent(inspection, "SASS", "this architecture has only PTX")
    if target.sass is None:
        return Text("No SASS: nvdisasm is not installed. `cuinspect doctor` says how to install it.", "muted")
    return Text("No SASS: the cubin contains no code.", "muted")


def ptx_view(inspection: Inspection) -> list[Block]:
    groups: list[Block] = [
        Group(f"PTX for {target.arch}", tuple(ListingBuilder(inspection, target).ptx()), target.arch)
        for target in inspection.targets
        if target.ptx
    ]
    return groups or [absent(inspection, "PTX", "the compiler flags generate none")]


def sass_view(inspection: Inspection) -> list[Block]:
    groups: list[Block] = []
    for target in inspection.targets:
        listings = tuple(ListingBuilder(inspection, target).sass())
        groups.append(Group(f"SASS for {target.arch}", listings or (missing_sass(inspection, target),), target.arch))
    return groups or [absent(inspection, "SASS", "the compiler flags generate no device code")]
