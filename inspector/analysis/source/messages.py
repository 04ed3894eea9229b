"""Diagnostics of every step, each once, tied to the user's lines."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from inspector.formats.nvcc.diagnostics import parse_diagnostics, places_named, with_lines_as_written
from inspector.formats.ptx.module import parse_ptx
from inspector.model.architecture import Arch
from inspector.model.capture import Capture, Step
from inspector.model.code import Instruction, PtxFunction, PtxModule, is_user_line, user_line
from inspector.model.source import Diagnostic, Location
from inspector.reference.hints import disabling_macro_hint, error_hint


def collect_diagnostics(capture: Capture, modules: dict[Arch, PtxModule]) -> tuple[Diagnostic, ...]:
    found: dict[tuple[object, ...], Diagnostic] = {}
    definitions = (*capture.flags, *capture.sources.values())
    for step in capture.steps:
        diagnostics = parse_diagnostics(step.messages, step.program)
        if step.status and not step.purpose and not any(d.severity == "error" for d in diagnostics):
            message = f"{step.program} failed with status {step.status}"
            diagnostics.append(Diagnostic("error", step.program, message, None, step.messages.strip()))
        locator = _PtxLocator(step, capture, modules) if step.stage in ("assemble", "link") and diagnostics else None
        for diagnostic in diagnostics:
            at = locator.locate(diagnostic) if locator else _in_user_file(diagnostic, capture)
            key = (diagnostic.severity, at, diagnostic.message)  # every pass repeats what the first one said
            if key not in found:
                detail = with_lines_as_written(diagnostic.detail, capture.sources)
                hint = error_hint(diagnostic.message, detail) or disabling_macro_hint(diagnostic.detail, definitions)
                found[key] = replace(diagnostic, at=at, detail=detail, hint=hint)
    return tuple(found.values())


def _in_user_file(diagnostic: Diagnostic, capture: Capture) -> Location | None:
    """An error inside a library's template belongs to the user's line that instantiated it."""
    places = filter(None, (diagnostic.at, *places_named(diagnostic.detail)))
    return next((place for place in places if is_user_line(place, capture.sources)), diagnostic.at)


class _PtxLocator:
    """ptxas names a PTX line or a symbol, and nvlink a symbol. The line tables say where that came from."""

    def __init__(self, step: Step, capture: Capture, modules: dict[Arch, PtxModule]) -> None:
        self.sources = capture.sources
        arch = next((s.arch for s in capture.steps if not set(s.outputs).isdisjoint(step.inputs)), None)
        plain = next((p.ptx for p in capture.passes if p.arch == arch), None)
        self.functions = modules[arch].functions if arch in modules else ()
        self.linked = _instructions(self.functions)
        self.plain = _instructions(parse_ptx(plain).functions) if plain and self.linked else []

    def locate(self, diagnostic: Diagnostic) -> Location | None:
        pairs = zip(self.plain, self.linked, strict=False)
        if diagnostic.at:
            return self._first_place(twin for plain, twin in pairs if plain.position == diagnostic.at.line)
        if near := re.search(r"\bline (\d+)", diagnostic.message):
            return self._first_place(twin for plain, twin in pairs if plain.position >= int(near[1]))
        words = set(re.findall(r"[\w$]+", diagnostic.message))
        inside = _instructions(function for function in self.functions if function.symbol in words)
        calls = (i for i in self.linked if i.opcode.startswith("call") and not words.isdisjoint(i.operands))
        return self._first_place(inside) or self._first_place(calls)

    def _first_place(self, instructions: Iterable[Instruction]) -> Location | None:
        return user_line((frame for instruction in instructions for frame in instruction.origin), self.sources)


def _instructions(functions: Iterable[PtxFunction]) -> list[Instruction]:
    return [instruction for function in functions for instruction in function.instructions]
