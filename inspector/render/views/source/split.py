"""The host/device split: the source with its gutter, then each function and variable."""

import re
from collections.abc import Sequence

from inspector.model.program import Inspection
from inspector.model.source import Function, SourceLine, Variable
from inspector.render.blocks import Block, Group, Source, Table, Text
from inspector.render.views.source.fates import SPACES, device_fate, host_fate, variable_home

LEGEND = "H host · D device · H+D both · H→D launch · lower case: a declaration · - compiled for neither"
_LONG_SYMBOL = re.compile(r"`(\w{50})\w+(\w{50})`")
_MARKS = {"host": "H", "device": "D", "both": "H+D", "neither": ""}


def gutter_mark(line: SourceLine, is_launch: bool = False) -> str:
    if is_launch:
        return "D→D" if line.side == "device" else "H→D"
    mark = _MARKS[line.side]
    return {"code": mark, "declaration": mark.lower(), "blank": "", "skipped": "-", "unread": ""}[line.role]


def sources(inspection: Inspection) -> list[Source]:
    return [
        Source(file, frozenset(launch.at.line for launch in inspection.launches if launch.at.file == file.name))
        for file in inspection.files
    ]


def split_view(inspection: Inspection) -> list[Block]:
    files = [Group(source.file.name, (source,)) for source in sources(inspection) if source.file.is_read]
    return [Text(LEGEND, "muted"), *files, *functions_view(inspection)]


def functions_view(inspection: Inspection) -> list[Block]:
    functions = _function_table(inspection.functions) or [Text("No functions were found.", "muted")]
    return [*functions, *_variable_table(inspection.variables)]


def notable_functions_view(inspection: Inspection) -> list[Block]:
    """Leaves out ordinary host functions and kernels, whose rows would all read alike."""
    notable = [function for function in inspection.functions if not _is_ordinary(function)]
    return [] if inspection.failed else [*_function_table(notable), *_variable_table(inspection.variables)]


def _is_ordinary(function: Function) -> bool:
    if function.host and function.host.kind == "not_in_pass":
        return False
    if function.space == "kernel":
        return all(fate.kind == "entry" for fate in function.device)
    return function.space == "host" and not function.device


def _function_table(functions: Sequence[Function]) -> list[Block]:
    rows = tuple(
        (
            f"`{function.title}`" if function.name else "a lambda",
            function.at,
            SPACES[function.space],
            _abridged(device_fate(function)),
            _abridged(host_fate(function)),
        )
        for function in functions
    )
    return [Table(("Function", "Where", "Execution space", "On the device", "On the host"), rows)] if rows else []


def _variable_table(variables: Sequence[Variable]) -> list[Block]:
    rows = tuple(
        (
            f"`{variable.name}`",
            variable.at,
            f"`__{variable.memory}__`",
            " / ".join(f"{size:,}" for size in variable.sizes),
            variable_home(variable),
        )
        for variable in variables
    )
    return [Table(("Variable", "Where", "Declared", "Bytes", "Stored in"), rows)] if rows else []


def _abridged(fate: str | None) -> str | None:
    """A long symbol loses its middle, since the instantiations of a template start alike."""
    return fate and _LONG_SYMBOL.sub(r"`\1…\2`", fate)
